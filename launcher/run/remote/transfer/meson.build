transfer_sources = files(
  'gym_transfer.c')
