launcher_libraries += static_library('run_sandbox',
  'cgroup.c',
  'channel.c',
  'detached_mount.c',
  'gymfs_mounts.c',
  'init.c',
  'job_control.c',
  'monitor.c',
  'mountpoints.c',
  'namespaces.c',
  'probes.c',
  'proc_tree.c',
  'resource_check.c',
  'rootfs.c',
  'running_commands.c',
  'seccomp.c',
  'streams.c',
  'tool_sandbox.c',
  kwargs: launcher_library_options)

subdir('join')
subdir('kept')
