// Package records reads a file of JSON, CSV, Excel or Parquet as a series of rows, whose columns are found by any
// of their usual names. It unpacks archives, decodes text, and refuses what would not fit in memory.
// What the rows mean is left to its callers.
package records

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// File says what to read.
type File struct {
	// Path may end in #MEMBER of a zip archive, or in #SHEET of a workbook.
	Path    string
	Split   Split // chooses the member or the sheet, if the path names none
	Columns Columns
	// IDPrefix begins the ids of a data set whose files do not say which split they are, such as TopiOCQA.
	// If IDPrefix is empty, the file's name or else Split decides, and Findings.IDPrefix has the result.
	IDPrefix string
}

// Contents describes what a file is expected to hold, so that a Reader can find its header and its columns.
type Contents struct {
	Names    map[Column][]string // the plain names of each column, with the preferred one first
	Guesses  map[Column][]string // those of Names that are unusual, so that their use is noted
	Optional []Column            // the columns that a table's row may end before
	Advice   string              // what to tell the user of a table that has no header
	IsCorpus bool                // the records are not kept in memory, so the file may be far larger

	// HeaderHint is a plain name that marks a header with one known column. Any other header needs two.
	HeaderHint string
	// ImpliedHeader returns the header of a table in which none was found, given its first line, or else nil.
	// The first line is then read as a row. The function may be nil.
	ImpliedHeader func(first []byte) (header []string, separator rune)
	// RowsInObject returns the rows that a file's only JSON object stands for, or nil if the object is one record.
	// The function may be nil.
	RowsInObject func(object []Entry) []Entry
}

// Reader is one pass over a file. It gathers the Findings of that pass.
type Reader struct {
	File
	Contents
	Name string // of the file, for messages; it includes the member or the sheet once that is chosen

	// BeforeList and AfterList are the text around the records, in a JSON file whose records are a list.
	BeforeList, AfterList []byte

	Remarks []string        // notes about the whole file
	Counts  map[string]int  // by the note that follows the number
	Unused  map[string]bool // the keys that hold something and were not read
	Mapped  map[string]bool // the plain names of File.Columns that the file has

	limits  fileLimits
	depth   int // of files within files
	scanner Scanner
	plain   map[string]string // the results of PlainName
	guessed map[Column]string // the unusual plain name that was taken for each column
}

// NewReader prepares to read a file. It does not open the file.
func NewReader(f File, contents Contents) *Reader {
	r := &Reader{
		File:     f,
		Contents: contents,
		Counts:   map[string]int{},
		Unused:   map[string]bool{},
		Mapped:   map[string]bool{},
		limits:   dataLimits,
		plain:    map[string]string{},
		guessed:  map[Column]string{},
	}
	r.Name, _ = SplitMember(f.Path)
	if contents.IsCorpus {
		r.limits = corpusLimits
	}
	return r
}

// Adopt makes a plain name the preferred name of a column, and notes that it was guessed.
func (r *Reader) Adopt(c Column, name string) {
	r.Names[c] = slices.Insert(r.Names[c], 0, name)
	r.guessed[c] = name
}

// Count adds one to the number that comes before a note, such as "rows are left out".
func (r *Reader) Count(note string) { r.Counts[note]++ }

// mostUnused is as many names as anybody reads.
const mostUnused = 40

// LeaveUnused notes a key that holds something and is not read.
func (r *Reader) LeaveUnused(name string) {
	if len(r.Unused) < mostUnused {
		r.Unused[name] = true
	}
}

// Findings is what reading a file brought up, beside its content.
type Findings struct {
	Notes  []string // for the user: what was guessed, repaired or left out
	Unused []string // the columns and keys that hold something and were not read
	Mapped []string // the plain names of File.Columns that the file has

	// IDPrefix is empty unless the ids depend on more than the file's content. It then
	// enters the key of a stage that reads the file, which passes it on as File.IDPrefix.
	IDPrefix string
}

// Findings returns what the reader has found so far.
func (r *Reader) Findings() Findings {
	f := Findings{
		Notes:    slices.Clone(r.Remarks),
		Unused:   slices.Sorted(maps.Keys(r.Unused)),
		Mapped:   slices.Sorted(maps.Keys(r.Mapped)),
		IDPrefix: r.IDPrefix,
	}
	for _, key := range slices.Sorted(maps.Keys(r.plain)) {
		meant := r.ColumnOf(key)
		if meant != "" && r.guessed[meant] == r.plain[key] {
			f.Notes = append(f.Notes, fmt.Sprintf("the column %q is read as %s", key, meant))
		}
	}
	for _, note := range slices.Sorted(maps.Keys(r.Counts)) {
		f.Notes = append(f.Notes, fmt.Sprintf("%d %s", r.Counts[note], note))
	}
	if len(f.Unused) > 0 {
		f.Notes = append(f.Notes, "these columns are unused: "+Quoted(f.Unused))
	}
	return f
}

// Quoted lists names for a message. It shortens long names, and a long list.
func Quoted(names []string) string {
	texts := make([]string, min(len(names), mostUnused))
	for i := range texts {
		texts[i] = fmt.Sprintf("%.40q", names[i])
	}
	return strings.Join(texts, ", ")
}
