#!/usr/bin/env bash
# The NTIMIT protocol without an LDC licence: ten 3 s pieces of each LibriSpeech reader, each
# through a simulated telephone line, and then the stages of the NTIMIT recipe.
#
# Usage: run.sh [options] ROOT EXP
#   ROOT                   holds reader/chapter/*.flac, with SPEAKERS.TXT in it or just above
#   EXP                    the folder for the telephone audio, archives, logs and results
#   --codec ulaw           ulaw, alaw, gsm or none
#   --snr 20:30            in dB: a number, a range, or inf
#   --test-sentences 8,9   the others are enrolled
#   --delta 30             rescore where the best speaker leads by less
#   --seed 0               of the lines and the models
#   --stage N, --stop-stage N
#                          0 simulate and prepare, 1 extract, 2 train, 3 score, 4 rescore, 5 evaluate
#   --nj N                 worker processes (default: one for each core); with --cmd, shards
#   --cmd RUNNER           run shards through recipes/utils/run.sh, slurm.sh, queue.pl or the like
set -euo pipefail
codec=ulaw
snr=20:30
test_sentences=8,9
delta=30
seed=0
# shellcheck source=recipes/utils/common.sh
. "$(dirname "$0")/../utils/common.sh"
parse_options "codec snr test_sentences delta seed" 2 "$@"
root=${arguments[0]}
exp=${arguments[1]}
[[ -d $root ]] || die "$root: no such folder; give a LibriSpeech folder such as train-clean-100"

if stage 0 "telephone speech"; then
  step "$exp/wideband" sidtool prepare librispeech "$root" "$exp/wideband"
  step "$exp/telephone" sidtool simulate --codec "$codec" --snr "$snr" --seed "$seed" \
    ${nj:+--jobs "$nj"} "$exp/wideband" "$exp/telephone"
fi
[[ -d $exp/telephone/wav ]] || die "$exp/telephone: not made yet; start from --stage 0"

"$utils/../ntimit/run.sh" --stage "$stage" --stop-stage "$stop_stage" --nj "$nj" --cmd "$cmd" \
  --test-sentences "$test_sentences" --delta "$delta" --seed "$seed" \
  --note "This is LibriSpeech through simulated telephone lines, not NTIMIT." \
  "$exp/telephone/wav" "$exp"
