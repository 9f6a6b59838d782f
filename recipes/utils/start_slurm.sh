#!/usr/bin/env bash
# Starts or stops a Slurm cluster of one node, this machine, for trying slurm.sh.
#
# Usage: start_slurm.sh [--stop] FOLDER
#
#   export SLURM_CONF=$(recipes/utils/start_slurm.sh /tmp/slurm)
#
# It needs Debian's slurmctld, slurmd, slurm-client and munge, listens on the loopback address
# only, runs as the user who starts it, and keeps all its state in FOLDER.
set -euo pipefail
PATH=$PATH:/usr/sbin

readonly DAEMONS=(slurmd slurmctld munged) # In the order of stopping.
readonly PATIENCE=150                      # Fifths of a second.

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the process id of one of FOLDER's daemons, if it runs. An id may have been used again.
pid_of() {
  local pid
  # A stopping daemon removes the file, and $(<FILE) on a missing one would end this script.
  pid=$(cat -- "$state/$1.pid" 2>/dev/null) && [[ -n $pid ]] &&
    grep -qsaF -- "$state/" "/proc/$pid/cmdline" && echo "$pid"
}

await() {
  local try
  for ((try = 0; try < PATIENCE; try++)); do
    "$@" && return
    sleep 0.2
  done
  return 1
}

has_stopped() { ! pid_of "$1" >/dev/null; }
is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }
has_no_jobs() { [[ -z $(squeue --noheader 2>/dev/null) ]]; }

stop() {
  local daemon pid
  if ! has_stopped slurmctld; then
    scancel --user="$(id -un)" || true
    await has_no_jobs || true
  fi
  for daemon in "${DAEMONS[@]}"; do
    if pid=$(pid_of "$daemon"); then
      kill "$pid" || true # It may have just ended.
      await has_stopped "$daemon" || kill -9 "$pid" || true
    fi
  done
}

configure() {
  local node address user ports
  node=$(hostname -s)
  user=$(id -un)
  # The only address that Slurm can be confined to is that of the machine's name.
  address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }') || true
  [[ $address == 127.* ]] ||
    die "$(hostname) is not a name of the loopback address; give it 127.0.0.1 in /etc/hosts"
  read -ra ports < <(python3 -c '
import socket, sys
pair = [socket.create_server((sys.argv[1], 0)) for _ in range(2)]
print(*(one.getsockname()[1] for one in pair))' "$address")
  cat >"$SLURM_CONF" <<CONF
ClusterName=sidtool
SlurmctldHost=$node($address)
SlurmctldPort=${ports[0]}
SlurmdPort=${ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/saved
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=$node NodeAddr=$address CPUs=$(nproc) RealMemory=$(awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo)
PartitionName=local Nodes=$node Default=YES State=UP
CONF
}

start() {
  local program
  for program in "${DAEMONS[@]}" sbatch; do
    command -v "$program" >/dev/null ||
      die "no $program; run: apt-get install slurmctld slurmd slurm-client munge"
  done
  for program in "${DAEMONS[@]}"; do
    has_stopped "$program" || die "$state: its Slurm is running; stop it first with --stop"
  done
  configure
  mkdir -p "$state/saved" "$state/spool"
  (umask 077 && head -c 128 /dev/urandom >"$state/munge.key")
  trap stop EXIT
  # --force: munged would otherwise insist that every user can reach its socket.
  munged --force --socket="$state/munge.socket" --key-file="$state/munge.key" \
    --pid-file="$state/munged.pid" --log-file="$state/munged.log" --seed-file="$state/munged.seed"
  slurmctld -c -f "$SLURM_CONF"
  slurmd -c -f "$SLURM_CONF"
  await is_idle || die "the node did not come up; see the logs in $state"
  trap - EXIT
}

action=start
[[ ${1-} != --stop ]] || { action=stop && shift; }
[[ $# == 1 && $1 != -* ]] || die "usage: ${0##*/} [--stop] FOLDER"
state=$(realpath -m -- "$1")
export SLURM_CONF=$state/slurm.conf
if [[ $action == stop ]]; then
  stop
else
  [[ $state =~ ^[A-Za-z0-9_./-]{1,80}$ ]] ||
    die "$state: Slurm needs a path of at most 80 letters, digits and _./-; choose another"
  mkdir -p "$state"
  start >&2
  echo "$SLURM_CONF"
fi
