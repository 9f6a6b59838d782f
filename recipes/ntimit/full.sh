#!/usr/bin/env bash
# Every experiment of the thesis's chapter 5 and appendix, and EXP/report.html.
#
# Usage: full.sh [options] ROOT EXP
#   ROOT                   a TIMIT or NTIMIT tree
#   EXP                    the folder for data directories, archives, logs and the report
#   --corpus NAME          what the report calls the corpus (default: NTIMIT if ROOT's path says
#                          so and it has 630 speakers, otherwise ROOT's name)
#   --note TEXT            what the report says of the corpus
#   --rate HZ              analysis rate (default: the corpus's own)
#   --region dr2           the one region of Fig. 5.7
#   --stage N, --stop-stage N
#                          0 prepare, 1 extract, 2 sentence pairs, 3 seeds, 4 training speech,
#                          5 group detectors, 6 alpha and beta, 7 GSM, 8 enroll, 9 report
#   --nj N                 worker processes (default: one for each core); with --cmd, shards
#   --cmd RUNNER           run shards through recipes/utils/run.sh, slurm.sh, queue.pl or the like
#
# Only single sentences are scored, against everyone. Pooled trials, smaller populations, groups
# and the N-best stage follow exactly from those scores; report.toml says how.
set -euo pipefail
corpus=
note=
rate=
region=dr2
# shellcheck source=recipes/utils/common.sh
. "$(dirname "$0")/../utils/common.sh"
parse_options "corpus note rate region" 2 "$@"
root=${arguments[0]}
exp=${arguments[1]}
[[ -d $root ]] || die "$root: no such folder; give the root of a TIMIT or NTIMIT tree"

data=$exp/data
main=8,9
pairs=("0,1" "1,2" "2,3" "3,4" "4,5" "5,6" "6,7" "7,8" "8,9" "0,9")
dialect_pairs=("2,8" "2,9" "6,7" "0,1")
pfs=pfs_4_1.6 # With its alpha and beta.
analysis=(--native-rate)
[[ -z $rate ]] || analysis=(--rate "$rate")

# extract NAME OPTION... DATA
extract() {
  shardable "$exp/$1/feats.h5" sidtool extract "${@:2}"
}

# extract_pfs ALPHA BETA
extract_pfs() {
  extract "pfs_$1_$2" --feat pfs --alpha "$1" --beta "$2" "${analysis[@]}" "$data/$main/all"
}

# gmm FEATURES PAIR [SEED [ENROLL]]: models and scores, in FEATURES/PAIR/seedSEED or .../ENROLL.
gmm() {
  local feats=$exp/$1/feats.h5 seed=${3:-0}
  local folder=$exp/$1/$2/${4:-seed$seed} enroll=$data/$2/enroll
  [[ -z ${4:-} ]] || enroll=$data/$4
  shardable "$folder/models.h5" sidtool train --seed "$seed" --subset "$enroll" "$feats"
  shardable "$folder/scores.h5" sidtool score --subset "$data/$2/test" "$folder/models.h5" "$feats"
}

# group NAME FEATURES PAIR OPTION...: short lists, in groups/PAIR/NAME.{pooled,single}.h5.
group() {
  local feats=$exp/$2/feats.h5 stem=$exp/groups/$3/$1
  local command=(sidtool group "${@:4}" ${nj:+--jobs "$nj"}
    --enroll-subset "$data/$3/enroll" --subset "$data/$3/test" "$feats" "$feats")
  step "$stem.single.h5" "${command[@]}" "$stem.single.h5"
  step "$stem.pooled.h5" "${command[@]}" --pool "$stem.pooled.h5"
}

# anew COMMAND... OUTPUT: for `enroll`, which would add to an earlier run's archive.
anew() {
  rm -f "${@: -1}" && "$@"
}

# enroll NAME OPTION...
enroll() {
  local people=$exp/$1/people.h5
  step "$people" anew sidtool enroll "${@:2}" ${nj:+--jobs "$nj"} "$data/$main/enroll" "$people"
}

# score_people NAME
score_people() {
  shardable "$exp/$1/single.h5" sidtool score "$exp/$1/people.h5" "$data/$main/test"
  shardable "$exp/$1/pooled.h5" sidtool score --pool "$exp/$1/people.h5" "$data/$main/test"
}

if stage 0 "data directories"; then
  for pair in "${pairs[@]}" 2,8 2,9; do
    step "$data/$pair" sidtool prepare ntimit --test-sentences "$pair" "$root" "$data/$pair"
  done
  grep -q " $region\$" "$data/$main/all/spk2region" || die "$root has no $region; give --region"
fi

if stage 1 "features"; then
  extract_pfs 4 1.6
  extract lpcc --feat lpcc "${analysis[@]}" "$data/$main/all"
  extract pitch --feat pitch "${analysis[@]}" "$data/$main/all"
  extract plp --feat plp --plp-form peaks "${analysis[@]}" "$data/$main/all"
fi

if stage 2 "ten sentence pairs"; then
  for pair in "${pairs[@]}"; do
    gmm $pfs "$pair"
    gmm lpcc "$pair"
  done
fi

if stage 3 "ten seeds"; then
  for seed in {1..9}; do
    gmm $pfs $main "$seed"
    gmm lpcc $main "$seed"
  done
fi

if stage 4 "amount of training speech"; then
  for count in {1..7}; do
    step "$data/first$count" \
      sidtool subset --utterances "0-$((count - 1))" "$data/$main/enroll" "$data/first$count"
    gmm $pfs $main 0 "first$count"
  done
fi

if stage 5 "group detectors"; then
  for pair in "${pairs[@]}"; do
    group pitch pitch "$pair" --detector pitch
    group plp-perfect plp "$pair" --detector plp --perfect
  done
  group pitch-perfect pitch $main --detector pitch --perfect
  group plp plp $main --detector plp
  group plp-literal plp $main --detector plp --rule literal
  for detector in gender region clusters; do
    group $detector $pfs $main --detector $detector
  done
  # The dialect models learn from sentences 0 and 1, which the thesis also tests on.
  for pair in $main "${dialect_pairs[@]}"; do
    overlap=
    [[ $pair != 0,1 ]] || overlap=--allow-overlap
    group dialect $pfs "$pair" --detector dialect --train-subset "$data/0,1/test" ${overlap:+"$overlap"}
  done
fi

if stage 6 "alpha and beta"; then
  for alpha in 2 3 4 6; do
    for beta in 1.2 1.6 2.0; do
      extract_pfs $alpha $beta
      gmm "pfs_${alpha}_$beta" $main
    done
  done
fi

if stage 7 "GSM-coded speech"; then
  step "$data/gsm" \
    sidtool simulate --codec gsm --no-line ${nj:+--jobs "$nj"} "$data/$main/all" "$data/gsm"
  # The codec works at 8 kHz, so its control is analysed at 8 kHz too.
  extract gsm --feat pfs --rate 8000 "$data/gsm"
  extract uncoded --feat pfs --rate 8000 "$data/$main/all"
  for enrolled in uncoded gsm; do
    models=$exp/$enrolled/models.h5
    shardable "$models" sidtool train --subset "$data/$main/enroll" "$exp/$enrolled/feats.h5"
    for tested in uncoded gsm; do
      shardable "$exp/$enrolled/on-$tested.h5" \
        sidtool score --subset "$data/$main/test" "$models" "$exp/$tested/feats.h5"
    done
  done
fi

if stage 8 "sidtool enroll, without and with the pretrained network"; then
  enroll classic --network none
  score_people classic
  # With no network at hand, `enroll` goes on without one. Those scores must not be shown as its.
  network=${SIDTOOL_NETWORK:-}
  if [[ $network != none ]]; then
    enroll pretrained ${network:+--network "$network"}
    network=$(network_of "$exp/pretrained/people.h5")
  fi
  if [[ $network == none ]]; then
    echo "no speaker network, so the report leaves out the pretrained system" >&2
    rm -f "$exp"/pretrained/{people,single,pooled}.h5
  else
    score_people pretrained
  fi
fi

if stage 9 "report"; then
  if [[ -z $corpus ]]; then
    whole=$(cd "$root" && pwd -P)
    speakers=$(($(wc -l <"$data/$main/all/spk2utt")))
    corpus="${whole##*/} ($speakers speakers)"
    [[ $whole != *[Nn][Tt][Ii][Mm][Ii][Tt]* || $speakers != 630 ]] || corpus=NTIMIT
  fi
  sidtool report --corpus "$corpus" --note "$note" --set "one_region=$region" ${nj:+--jobs "$nj"} \
    "$(dirname "$0")/report.toml" "$exp" "$exp/report.html"
fi
