remote_server_sources = files(
  'gym_remote.c',
  'leases.c',
  'remote_hosts.c',
  'remote_ports.c',
  'remote_sandbox.c',
  'script_follow.c',
  'script_run.c',
  'script_service.c',
  'script_wrapper.c',
  'shared_shell.c',
  'spare_shells.c',
  'withheld.c')
