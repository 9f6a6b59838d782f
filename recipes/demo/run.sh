#!/usr/bin/env bash
# A tour on synthetic voices: the NTIMIT recipe on a small population, then the everyday commands.
# It needs no corpus. With no internet, the everyday commands go on without the speaker network.
#
# Usage: run.sh [--nj N] [--cmd RUNNER] [--stage N] [--stop-stage N] EXP
#   Stages 0 to 5 are those of ../ntimit/run.sh, and 6 is the everyday commands.
set -euo pipefail
# shellcheck source=recipes/utils/common.sh
. "$(dirname "$0")/../utils/common.sh"
parse_options "" 1 "$@"
exp=${arguments[0]}

# shown ARGUMENT...: print a sidtool command, and run it.
shown() {
  printf '\n$ sidtool %s\n' "$*"
  sidtool --quiet "$@" ${nj:+--jobs "$nj"}
}

if ((10#$stage <= 5)); then
  [[ -d $exp/voices ]] || step "$exp/voices" sidtool prepare synthetic "$exp/voices"
  "$utils/../ntimit/run.sh" --stage "$stage" --stop-stage "$stop_stage" --nj "$nj" --cmd "$cmd" \
    --note "These voices are synthetic: the figures say nothing about real speech." \
    "$exp/voices" "$exp"
fi

if stage 6 "the everyday commands"; then
  python3 "$utils/../demo/everyday.py" "$exp/everyday"
  # The commands run in another folder, where a relative path would name another file.
  [[ ! -f ${SIDTOOL_NETWORK:-} || $SIDTOOL_NETWORK == /* ]] || SIDTOOL_NETWORK=$PWD/$SIDTOOL_NETWORK
  cd "$exp/everyday"
  rm -f people.h5
  echo
  echo "In $exp/everyday, call.wav is Ann, and in meeting.wav Ann and Bo talk with a stranger."
  echo "These voices are synthetic, and were made to differ clearly."
  shown enroll known people.h5
  shown identify people.h5 call.wav stranger.wav
  shown diarize --people people.h5 meeting.wav
  network=$(network_of people.h5)
  echo
  if [[ $network == none ]]; then
    echo "System: the classic members alone, with no speaker network."
  else
    echo "System: a pretrained speaker network ($network) and the classic members."
  fi
fi
