#!/usr/bin/env bash
# The GMM experiment, and i-vectors with PLDA, in Kaldi's programs.
#
# Usage: kaldi_peer.sh STAGE default|tuned DATA WORK JOBS
#   STAGE: extract, then train, score, accuracy; or ivector-train, ivector-score, ivector-accuracy.
# WORK/wav.scp lists 8 kHz PCM copies of the audio, since Kaldi reads nothing else. "default" runs
# Kaldi's 50 EM iterations; "tuned" runs about as many as sidtool, with a high variance floor.
set -euo pipefail
stage=$1 tuning=$2 data=$3 jobs=$5
cd "$4"
export PATH=${KALDI_BIN:+$KALDI_BIN:}$PATH LC_ALL=C
exec 2>"$stage.log"
mixtures=${UBM_MIXTURES:-64} dimension=${IVECTOR_DIMENSION:-200}

# in_parallel FUNCTION: call it with each job's number.
in_parallel() {
  local job pids=()
  for ((job = 0; job < jobs; job++)); do
    "$1" "$job" &
    pids+=($!)
  done
  for job in "${pids[@]}"; do wait "$job"; done
}
share() { awk -v job="$1" -v jobs="$jobs" 'NR % jobs == job' "$2"; }
features_of() { join <(cut -d' ' -f1 "$data/$1/utt2spk") feats.scp; }

# The share of test utterances whose best `speaker utterance score` line names their speaker.
accuracy() {
  awk 'NR == FNR { truth[$1] = $2; trials++; next }
    !($2 in best) || $3 > best[$2] { best[$2] = $3; named[$2] = $1 }
    END { for (u in truth) right += named[u] == truth[u]; print 100 * right / trials }' \
    "$data/test/utt2spk" "$@"
}

extract() {
  compute-mfcc-feats --sample-frequency=8000 --frame-length=20 --window-type=hamming --dither=0 \
    --num-mel-bins=40 --num-ceps=31 scp:<(share "$1" wav.scp) "ark:raw.$1.ark"
  compute-vad --vad-energy-threshold=-1.5 --vad-energy-mean-scale=1 "ark:raw.$1.ark" ark:- |
    select-voiced-frames "ark:raw.$1.ark" ark:- ark:- |
    select-feats 1-30 ark:- "ark,scp:feats.$1.ark,feats.$1.scp"
}

train() {
  local options=() speaker
  [[ $tuning == default ]] || options=(--num-iters=6 --num-gauss-init=32 --min-variance=60)
  share "$1" "$data/enroll/spk2utt" | while read -r speaker _; do
    gmm-global-init-from-feats --num-gauss=32 --num-frames=5000 --num-threads=1 "${options[@]}" \
      "scp:gmm/$speaker.scp" "gmm/$speaker.mdl"
  done
}

score() {
  local speaker
  share "$1" "$data/enroll/spk2utt" | while read -r speaker _; do
    gmm-global-get-frame-likes --average=true "gmm/$speaker.mdl" ark:test.ark ark,t:- |
      sed "s/^/$speaker /"
  done >"scores.$1"
}

posteriors() {
  add-deltas --delta-order=1 scp:<(share "$1" "$part.scp") "ark:$part.$1.ark"
  gmm-global-get-post --n=10 --min-post=0.025 ubm.mdl "ark:$part.$1.ark" "ark:$part.$1.post"
}
accumulate() {
  ivector-extractor-acc-stats --num-threads=1 extractor.mdl "ark:enroll.$1.ark" "ark:enroll.$1.post" "acc.$1"
}
ivectors() { ivector-extract extractor.mdl "ark:$part.$1.ark" "ark:$part.$1.post" "ark:$part.$1.iv"; }
normalised() {
  cat "$1".*.iv | ivector-subtract-global-mean mean.vec ark:- ark:- | ivector-normalize-length ark:- "ark:$1.norm"
}

case $stage in
  extract)
    in_parallel extract
    sort feats.*.scp >feats.scp
    ;;
  train)
    mkdir -p gmm
    join "$data/enroll/utt2spk" feats.scp |
      awk '{ file = "gmm/" $2 ".scp"; if (file != last) close(last); last = file; print $1, $3 >file }'
    in_parallel train
    ;;
  score)
    copy-feats scp:<(features_of test) ark:test.ark
    in_parallel score
    ;;
  accuracy) accuracy scores.* ;;
  ivector-train)
    part=enroll
    features_of enroll >enroll.scp
    add-deltas --delta-order=1 scp:enroll.scp ark:- |
      gmm-global-init-from-feats --num-gauss="$mixtures" --num-iters=20 --num-threads="$jobs" ark:- ubm.mdl
    in_parallel posteriors
    gmm-global-to-fgmm ubm.mdl - | ivector-extractor-init --ivector-dim="$dimension" --use-weights=false - extractor.mdl
    for _ in 1 2 3 4 5; do
      in_parallel accumulate
      ivector-extractor-sum-accs acc.* total.acc
      ivector-extractor-est --num-threads="$jobs" extractor.mdl total.acc extractor.mdl
    done
    in_parallel ivectors
    cat enroll.*.iv | ivector-mean ark:- mean.vec
    normalised enroll
    ivector-compute-plda "ark:$data/enroll/spk2utt" ark:enroll.norm plda.mdl
    ivector-mean "ark:$data/enroll/spk2utt" ark:enroll.norm ark:speakers.ark ark,t:counts
    ;;
  ivector-score)
    part="test"
    features_of test >test.scp
    in_parallel posteriors
    in_parallel ivectors
    normalised test
    awk 'NR == FNR { tests[NR] = $1; next } { for (i in tests) print $1, tests[i] }' test.scp counts |
      ivector-plda-scoring --num-utts=ark:counts plda.mdl ark:speakers.ark ark:test.norm - plda.scores
    ;;
  ivector-accuracy) accuracy plda.scores ;;
  *) exit 2 ;;
esac
