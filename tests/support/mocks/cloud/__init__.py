"""Mocks of E2B, Fly Sprites and Daytona, whose sandboxes really run commands.

bats/cloud.bash is the way in for bats. From Python, with tests/support/mocks on sys.path:

    with cloud.Mock("e2b", scratch) as mock:
        mock.set_round_trip(50)
        subprocess.run(command, env=os.environ | mock.environment)
        print(mock.requests())
"""

from .mock import Mock

__all__ = ["Mock"]
