package datasets

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Findings is what reading a file brought up, beside its content.
type Findings struct {
	Notes  []string // for the user: what was guessed, repaired or left out
	Unused []string // the columns and keys that hold something and were not read
	Mapped []string // those of File.Columns' names that the file has

	// IDPrefix is empty unless the ids depend on more than the file's content. It then
	// enters the key of a stage that reads the file, which passes it on as File.IDPrefix.
	IDPrefix string

	// Revision enters the key of a stage that reads the file. It is 0 unless the file holds something
	// that the first release read or scored otherwise, so that other files keep their cached stages.
	Revision int
}

// reading is one pass over a file.
type reading struct {
	File
	name     string // for messages; with the member, if it came from an archive
	depth    int    // of files within files
	limits   fileLimits
	isCorpus bool
	// joined is the column of a file that is joined to data by its ids, and may do without a header.
	joined     column
	hasQueries bool // it is BEIR's queries, read as rewrites

	scanner               scanner
	beforeList, afterList []byte // the rest of a JSON file whose records are a list

	names    map[column][]string // by which each is found, the preferred one first
	plain    map[string]string   // plainName's results
	mapped   map[string]bool
	guessed  map[column]string // the plain names, other than the usual ones, that were taken for a column
	unused   map[string]bool
	retyped  map[string]bool // Parquet columns whose values were spelled out
	counts   map[string]int  // by the note that follows the number
	revision int
	idPrefix string
	remarks  []string // notes about the whole file
}

func newReading(f File) *reading {
	return &reading{
		File:    f,
		limits:  dataLimits,
		names:   f.Columns.names(),
		plain:   map[string]string{},
		mapped:  map[string]bool{},
		unused:  map[string]bool{},
		retyped: map[string]bool{},
		guessed: map[column]string{},
		counts:  map[string]int{},
	}
}

func (r *reading) count(note string) { r.counts[note]++ }

// revise marks the file as one whose stages the first release computed otherwise.
func (r *reading) revise() { r.revision = max(r.revision, 1) }

// LogRevision is the Revision of a file with copies, thoughts, times or shapes of messages that
// earlier releases read otherwise.
const LogRevision = 2

func (r *reading) reviseLog() { r.revision = LogRevision }

// mostUnused is as many names as anybody reads.
const mostUnused = 40

func (r *reading) leaveUnused(name string) {
	if len(r.unused) < mostUnused {
		r.unused[name] = true
	}
}

func (r *reading) findings() Findings {
	for name, changed := range r.retyped {
		if changed && !r.unused[name] && r.columnOf(name) != timeColumn {
			r.revise()
		}
	}
	f := Findings{
		Unused:   slices.Sorted(maps.Keys(r.unused)),
		Mapped:   slices.Sorted(maps.Keys(r.mapped)),
		Revision: r.revision,
		IDPrefix: r.idPrefix,
		Notes:    slices.Clone(r.remarks),
	}
	for _, key := range slices.Sorted(maps.Keys(r.plain)) {
		meant := r.columnOf(key)
		if meant != "" && r.guessed[meant] == r.plain[key] {
			f.Notes = append(f.Notes, fmt.Sprintf("the column %q is read as %s", key, meant))
		}
	}
	for _, note := range slices.Sorted(maps.Keys(r.counts)) {
		f.Notes = append(f.Notes, fmt.Sprintf("%d %s", r.counts[note], note))
	}
	if len(f.Unused) > 0 {
		f.Notes = append(f.Notes, "these columns are unused: "+quoted(f.Unused))
	}
	return f
}

func quoted(names []string) string {
	texts := make([]string, min(len(names), mostUnused))
	for i := range texts {
		texts[i] = fmt.Sprintf("%.40q", names[i])
	}
	return strings.Join(texts, ", ")
}

// findOtherKeys notes the keys, at any depth of a record, that its publisher's files do not have.
// It scans the text, since decoding every record a second time would double the time to read.
func (r *reading) findOtherKeys(rec record, known map[string]bool) {
	for rest := rec.text; ; {
		start := bytes.IndexByte(rest, '"')
		if start < 0 {
			return
		}
		end := start + 1
		for ; rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		key := rest[start+1 : end]
		rest = bytes.TrimLeft(rest[end+1:], jsonSpace)
		if !bytes.HasPrefix(rest, []byte(":")) || !bytes.ContainsFunc(key, unicode.IsLetter) {
			continue // a value, or the number of one of CoQA's lists
		}
		if !known[string(bytes.ToLower(key))] {
			r.leaveUnused(string(key))
		}
	}
}
