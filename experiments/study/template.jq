# Turns a CoQA file into reask's own format, with a rewrite of every question:
#
#     jq -c --arg template '{s} after {A}?' --argjson words 4 -f template.jq FILE
#
# Follow-ups of at most $words words get the template, and the rest stay as they are.
# {q} is the question, {s} the same without its mark, and {Q} and {A} the turn before.
def bare: sub("\\W*$"; "");

.data[] | {
  id, passage: .story,
  turns: [range(.questions | length) as $i | .questions[$i].input_text as $q | {
    question: $q, answers: [.answers[$i].input_text],
    rewrite: (
      if $i == 0 or ([$q | scan("\\S+")] | length) > $words then $q
      else {q: $q, s: ($q | bare), Q: .questions[$i - 1].input_text, A: (.answers[$i - 1].input_text | bare)} as $parts
        | $template | gsub("\\{(?<part>.)\\}"; $parts[.part])
      end)
  }]
}
