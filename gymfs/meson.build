gymfs_includes = include_directories('.')

subdir('base')
subdir('layer')
