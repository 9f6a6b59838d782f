#!/usr/bin/env bash
# The NTIMIT recipe on a small population of synthetic voices: nothing to download.
#
# Usage: run.sh [--nj N] [--cmd RUNNER] [--stage N] [--stop-stage N] EXP
set -euo pipefail
# shellcheck source=recipes/utils/common.sh
. "$(dirname "$0")/../utils/common.sh"
parse_options "" 1 "$@"
exp=${arguments[0]}

[[ -d $exp/voices ]] || step "$exp/voices" sidtool prepare synthetic "$exp/voices"
"$utils/../ntimit/run.sh" --stage "$stage" --stop-stage "$stop_stage" --nj "$nj" --cmd "$cmd" \
  --note "These voices are synthetic: the figures say nothing about real speech." \
  "$exp/voices" "$exp"
