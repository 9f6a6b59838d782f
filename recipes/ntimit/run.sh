#!/usr/bin/env bash
# The thesis's main experiment: LPCC-GMM, PFS-GMM and the 2-best system, with McNemar's test.
#
# Usage: run.sh [options] ROOT EXP
#   ROOT                   a TIMIT or NTIMIT tree
#   EXP                    the folder for data directories, archives, logs and results
#   --test-sentences 8,9   the others are enrolled
#   --rate HZ              analysis rate (default: the corpus's own)
#   --delta 30             rescore where the best speaker leads by less
#   --seed 0
#   --note TEXT            what the report says of the corpus
#   --stage N, --stop-stage N
#                          0 prepare, 1 extract, 2 train, 3 score, 4 rescore, 5 evaluate
#   --nj N                 worker processes (default: one for each core); with --cmd, shards
#   --cmd RUNNER           run shards through recipes/utils/run.sh, slurm.sh, queue.pl or the like
set -euo pipefail
test_sentences=8,9
rate=
delta=30
seed=0
note=
# shellcheck source=recipes/utils/common.sh
. "$(dirname "$0")/../utils/common.sh"
parse_options "test_sentences rate delta seed note" 2 "$@"
root=${arguments[0]}
exp=${arguments[1]}
data=$exp/data
[[ -d $root ]] || die "$root: no such folder; give the root of a TIMIT or NTIMIT tree"

if stage 0 "data directories"; then
  step "$data" sidtool prepare ntimit --test-sentences "$test_sentences" "$root" "$data"
fi

if stage 1 "features"; then
  analysis=(--native-rate)
  [[ -z $rate ]] || analysis=(--rate "$rate")
  for feat in pfs lpcc; do
    shardable "$exp/$feat/feats.h5" sidtool extract --feat $feat "${analysis[@]}" "$data/all"
  done
fi

if stage 2 "models"; then
  for feat in pfs lpcc; do
    shardable "$exp/$feat/models.h5" \
      sidtool train --seed "$seed" --subset "$data/enroll" "$exp/$feat/feats.h5"
  done
fi

if stage 3 "scores"; then
  for feat in pfs lpcc; do
    inputs=(--subset "$data/test" "$exp/$feat/models.h5" "$exp/$feat/feats.h5")
    shardable "$exp/single/$feat.h5" sidtool score "${inputs[@]}"
    shardable "$exp/pooled/$feat.h5" sidtool score --pool "${inputs[@]}"
  done
fi

if stage 4 "2-best"; then
  for trials in pooled single; do
    step "$exp/$trials/2-best.h5" sidtool rescore --nbest 2 --delta "$delta" ${nj:+--jobs "$nj"} \
      "$exp/$trials/pfs.h5" "$exp/lpcc/models.h5" "$exp/lpcc/feats.h5" "$exp/$trials/2-best.h5"
  done
fi

if stage 5 "results"; then
  for trials in pooled single; do
    systems=(--top 2 --names "PFS,LPCC,2-best" "$exp/$trials"/{pfs,lpcc,2-best}.h5)
    capture "$exp/$trials/results.json" sidtool evaluate --json "${systems[@]}"
    capture "$exp/$trials/results.txt" sidtool evaluate "${systems[@]}"
    echo
    cat "$exp/$trials/results.txt"
  done
  step "$exp/report.html" sidtool evaluate --report "$exp/report.html" ${note:+--note "$note"} \
    "${systems[@]}"
  printf '\n%sReport on single sentences: %s\n' "${note:+$note$'\n'}" "$exp/report.html"
fi
