gym-container(7)

# NAME

gym-container - running gym's sandbox in a Podman or Docker container

# DESCRIPTION

*--mode docker* runs the command in a container. Choose it when the project needs the tools of an
image, or when user namespaces are denied and Docker is available.

```
podman pull node:22
gym doctor --mode docker --image node:22
gym run --mode docker --image node:22 -- npm test
```

The view, the home directory, quotas, hidden files, binds, command rules, network rules, the time
limit, the system call filter, exit statuses and review are those of process mode; see
*gym-sandbox*(7). The files that you merge belong to you.

# THE ENGINE

gym takes the first of Podman and Docker that runs on this machine and has the image.

Podman
	Tested: version 4.3 with runc, rootless and as root. Rootless Podman needs a range for you in
	/etc/subuid and /etc/subgid, as it always does. gym uses the local Podman, whatever
	*CONTAINER_HOST* says.

Docker
	Untested: the options follow Docker's reference, and the tests check only the command line.
	Unless root starts gym, it needs *fusermount3*, and *user_allow_other* in /etc/fuse.conf.

Rootless Docker
	Untested. It needs *fusermount3*. The command is uid 0 inside, which is you outside. Before
	Docker 29.5, *--network* does not reach the servers on the host's loopback, nor they the
	command's.

A docker client without an engine does not count. Neither does a remote engine or Docker Desktop,
since they cannot see the view. An engine in another virtual machine, such as Colima's, fails to
start the container for the same reason.

Docker's engine runs as root, and FUSE keeps even root out of a user's mount. This command lets
users lift that for their own mounts:

```
echo user_allow_other | sudo tee -a /etc/fuse.conf
```

The view lies in a directory that only you can enter, so other users still cannot reach it. That
directory is in *TMPDIR*, which the engine must see, and which must allow programs to run. If /tmp
is noexec, or Docker is a snap with a /tmp of its own, set *TMPDIR* to a directory in your home.

# THE IMAGE

*--image* wins over *SANDBOX_DOCKER_IMAGE*, which wins over *image* in *[sandbox]*. The default is
ubuntu:22.04, which has no git, compiler or certificate authorities. A project's .gym.ini cannot
choose an image. gym never pulls one: if the image is missing, gym prints the command that fetches
it.

The image is read-only, and the command has no capabilities, so build what the project needs into
the image. It supplies the programs, libraries and variables, PATH included. Its entry point, user
and health check are ignored. A VOLUME is ignored under Podman; under Docker it is an empty
directory in memory, of *tmp_size*.

The host supplies gym, *gymsh* and *rg* under /.gym, with the host's loader and libraries, so the
image's C library does not matter to them. It also supplies opencode, at its own path.

opencode and *gym shell* need /bin/sh in the image. opencode also needs glibc 2.17 or later, which
Alpine lacks. *gym shell* starts your shell if the image has one of that name, or else bash, or else
sh.

# DIFFERENCES FROM PROCESS MODE

- LANG is the image's, or C.UTF-8. Your locale variables stay out, because an image seldom has that
  locale. *--env LANG* passes yours on.
- *allow_outside_sandbox* has no effect, and gym says so.
- A second command cannot join a running container.
- If both standard input and output are a terminal, the container gets a terminal of its own, which
  gym relays. Keys that you type ahead then go to the command, and a background job that reads waits
  rather than stops. In a pipeline there is no /dev/tty.
- In /tmp, each directory on the way to a mount is a file system of its own, with its own
  *tmp_size*.
- A symlink of the host outside the home directory and /tmp becomes a second mount of its target.
  /workspace is a second mount too.
- A path that is mounted must be UTF-8. Commas, colons, quotes and spaces are fine.
- The view is not read ahead at the start, so the first *git status* or search is slower.
- The engine's own limits apply too, such as Podman's limit on the number of processes.

A container confines the command less in these ways:

- /sys shows the machine's hardware, read-only.
- What the engine's settings add to every container is there too, such as the volumes of
  containers.conf and mounts.conf. gym does not cover the real project or its own state in those.
- If root starts gym, the command owns the files of /proc, and the engine makes only some of them
  read-only, such as /proc/sys. Prefer an ordinary user.
- Under Docker, only the engine's own list of devices limits the devices in a bind.

# THE CONTAINER

The container has no capabilities, no new privileges and a read-only root. It has no network, unless
*--network* gives it the host's. SELinux labels are off for it, because relabelling would change
your files.

gym itself is the container's first process. It gets the command, the environment and your standard
streams over a Unix socket, so *ps*, *podman inspect* and the engine's logs show none of them.

The container is named gym-HASH-PID. Stopping it with the engine sends TERM to all that runs in it.
When the command ends, the container and the mount are removed before the summary. If gym is killed,
a child process removes them at once. If that child is killed too, they are removed by the next gym
command that has the same *TMPDIR*.

# SEE ALSO

*gym*(1), *gym-sandbox*(7), *podman*(1)
