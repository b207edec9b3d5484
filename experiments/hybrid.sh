#!/bin/sh
# Prints the tables of docs/results.md from a run of hybrid.yaml. It joins CAsT's two years and MTRAG's three domains,
# and has reask compare resample their conversations.
#
# Usage: experiments/hybrid.sh OUT RETRIEVAL, which are the run's output folder and the folder of its data.
set -eu

results=$1/results.json data=$2
searches='words dense both best'
joined=$(mktemp -d)
trap 'rm -r "$joined"' EXIT

# run_of SYSTEM writes one TREC run of that system on all the parts of a set, and prints its path.
run_of() {
	for part in $parts; do
		cat "$(jq -er --arg name "$part-$1" '.systems[] | select(.name == $name).predictions' "$results")" || exit 1
	done >"$joined/$1"
	echo "$joined/$1"
}

# compare BASELINE CANDIDATE sets the candidate's score, and its change with the interval, in bold if that excludes 0.
compare() {
	baseline=$(run_of "$1")
	candidate=$(run_of "$2")
	# shellcheck disable=SC2086 # $qrels has several flags
	compared=$(reask compare --json $qrels "$baseline" "$candidate")
	# shellcheck disable=SC2046 # jq prints five words
	set -- $(echo "$compared" | jq -r '.score, .delta, .ci_low, .ci_high, (.ci_low * .ci_high > 0)')
	score=$(printf '%.1f' "$1") change=$(printf '%+.1f' "$2")
	[ "$5" = false ] || change="**$change**"
	change=$(printf '%s [%+.1f, %+.1f]' "$change" "$3" "$4")
}

# table NAME WAY... prints the table of a set. The last way of asking is also compared across the searches.
table() {
	printf '| %s | BM25 | Dense | Fused | Reranked |\n|---|---|---|---|---|\n| question |' "$1"
	shift
	for search in $searches; do compare "$search" "$search"; printf ' %s |' "$score"; done
	for way; do
		printf '\n| %s |' "$way"
		for search in $searches; do compare "$search" "$search-$way"; printf ' %s, %s |' "$score" "$change"; done
	done
	for way in '' "-$way"; do
		printf '\n| question%s, less the search to its left | |' "$way"
		for step in words:dense dense:both both:best; do
			compare "${step%:*}$way" "${step#*:}$way"
			printf ' %s |' "$change"
		done
	done
	printf '\n\n'
}

parts='cast21 cast22' qrels="--qrels $data/cast/qrels/test.tsv"
table CAsT exchange questions history people

parts='clapnq cloud fiqa' qrels=''
for part in $parts; do qrels="$qrels --qrels $data/mtrag-$part/qrels/dev.tsv"; done
table MTRAG exchange questions history mixtral sonnet
