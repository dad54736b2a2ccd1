subdir('opencode')
