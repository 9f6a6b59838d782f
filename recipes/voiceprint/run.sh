#!/usr/bin/env bash
# The experiments of Majda-Zdancewicz and Dobrowolski, with each of seven pieces the test in turn.
#
# Usage: run.sh [options] CORPUS EXP
#   CORPUS          holds enroll/ with 90 s of each speaker, and test/ with 15 s
#   EXP             the folder for pieces, archives, logs and report.html
#   --rate 8000     analysis rate in Hz
#   --stage N, --stop-stage N
#                   0 prepare, 1 extract, 2 k and a, 3 amounts of speech, 4 selection, 5 cascade,
#                   6 sweeps of the front end, 7 report
#   --nj N          worker processes (default: one for each core); with --cmd, shards of extraction
#   --cmd RUNNER    run shards through recipes/utils/run.sh, slurm.sh, queue.pl or the like
set -euo pipefail
rate=8000
# shellcheck source=recipes/utils/common.sh
. "$(dirname "$0")/../utils/common.sh"
parse_options "rate" 2 "$@"
corpus=${arguments[0]}
exp=${arguments[1]}
data=$exp/data
rotations=(0 1 2 3 4 5 6)
own=$data/6/enroll90 # The corpus's own enrollment speech.
[[ -d $corpus/enroll && -d $corpus/test ]] || die "$corpus: give a folder with enroll/ and test/"

# extract NAME DATA OPTION...
extract() {
  shardable "$exp/feats/$1.h5" sidtool extract --feat voiceprint --rate "$rate" "${@:3}" "$2"
}

# train ROTATION NAME FEATS SECONDS OPTION...
train() {
  local models=$exp/$1/models/$2.h5
  step "$models" sidtool train "${@:5}" ${nj:+--jobs "$nj"} --subset "$data/$1/enroll$4" \
    "$exp/feats/$3.h5" "$models"
}

# score ROTATION NAME FEATS [MODELS]
score() {
  local scores=$exp/$1/$2.h5
  step "$scores" sidtool score ${nj:+--jobs "$nj"} --subset "$data/$1/test" \
    "$exp/$1/models/${4:-$2}.h5" "$exp/feats/$3.h5" "$scores"
}

# system ROTATION NAME FEATS SECONDS OPTION...
system() {
  train "$@"
  score "$1" "$2" "$3"
}

# rotate NAME OPTION...: all seven rotations in one score archive.
rotate() {
  local scores=$exp/rotated/$1.h5
  step "$scores" sidtool crossval --folds 7 "${@:2}" ${nj:+--jobs "$nj"} "$exp/feats/paper.h5" "$scores"
}

# sweep NAME OPTION...: all 16 descriptors of the enrollment speech, measured by `select`.
# A strict frame test may leave nothing of a piece, which is then skipped.
sweep() {
  extract "sweep/$1" "$own" --descriptors all --skip-bad "${@:2}"
  capture "$exp/sweep/$1.json" sidtool select --json --keep 16 "$exp/feats/sweep/$1.h5"
}

if stage 0 "pieces"; then
  step "$data" sidtool prepare voiceprint --rate "$rate" ${nj:+--jobs "$nj"} "$corpus" "$data"
fi

if stage 1 "voice prints"; then
  extract paper "$data/all"
  extract wide "$data/all" --descriptors wide
  for seconds in 10 5; do
    short=$exp/short/$seconds
    step "$short" sidtool subset --seconds $seconds ${nj:+--jobs "$nj"} "$data/all" "$short"
    extract "first$seconds" "$short"
  done
fi

if stage 2 "k and a (Tables 2 and 3)"; then
  for k in 1 2 3 4 5 6 7 8; do rotate "k$k" --model knn --k $k; done
  for a in 1 1.5 2 2.5 3 4 5; do rotate "a$a" --model near-average --a $a; done
fi

if stage 3 "amounts of speech (Tables 4 and 5)"; then
  for n in "${rotations[@]}"; do
    for seconds in 90 60 30; do
      system "$n" "enroll$seconds" paper $seconds --model knn
    done
    for seconds in 10 5; do
      score "$n" "test$seconds" "first$seconds" enroll90
    done
  done
fi

if stage 4 "selection on each rotation's enrollment speech"; then
  for n in "${rotations[@]}"; do
    step "$exp/$n/chosen.toml" \
      sidtool select --subset "$data/$n/enroll90" "$exp/feats/wide.h5" "$exp/$n/chosen.toml"
    system "$n" chosen wide 90 --model knn --config "$exp/$n/chosen.toml"
    system "$n" wide wide 90 --model knn
  done
fi

if stage 5 "the cascade"; then
  for n in "${rotations[@]}"; do
    for kernel in linear gaussian; do
      models=$exp/$n/models/$kernel.h5
      train "$n" $kernel paper 90 --model svm --kernel $kernel --tune
      capture "$exp/$n/$kernel.json" sidtool info --json "$models"
      step "$exp/$n/$kernel.h5" sidtool rescore --nbest 4 ${nj:+--jobs "$nj"} \
        "$exp/$n/enroll90.h5" "$models" "$exp/feats/paper.h5" "$exp/$n/$kernel.h5"
    done
  done
fi

if stage 6 "sweeps (Figs. 3 to 5)"; then
  sweep default
  for value in 25 35 45 55 80 100; do sweep "frame$value" --frame-ms $value; done
  for value in 8 32 64; do sweep "shift$value" --shift-ms $value; done
  for value in 0 0.3 0.5 0.7; do sweep "voicing$value" --voicing-level $value; done
  for value in 0 0.5 1; do sweep "power$value" --power-level $value; done
  for value in 0.02 0.05 1; do sweep "tolerance$value" --f0-tolerance $value; done
  for value in 0.125 0.25 1 2; do sweep "band$value" --band-ms $value; done
  step "$exp/select.html" \
    sidtool select --keep 11 --report "$exp/select.html" "$exp/feats/sweep/default.h5"
fi

if stage 7 "report"; then
  sidtool report --corpus "$(basename "$(cd "$corpus" && pwd)")" --note "Analysed at $rate Hz." \
    ${nj:+--jobs "$nj"} "$(dirname "$0")/report.toml" "$exp" "$exp/report.html"
  sidtool evaluate --runs "$exp"/[0-6]/enroll90.h5
fi
