package listing

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reason says why files are left out, and what to do about it. It reads on from their count.
// A Reason is an error, so that a reader can return it.
type Reason string

func (r Reason) Error() string { return string(r) }

// The reasons that a listing finds.
const (
	Hidden       Reason = "files are hidden, and are left out"
	OtherFormat  Reason = "files are not Markdown, MDX, HTML, PDF or .txt, and are left out"
	RepeatedLink Reason = "links lead to folders that are read already or that hold the link, and are not followed"
	UnfitName    Reason = "documents have a name that is not one line of UTF-8, and are left out until they get another"
	Empty        Reason = "documents have no text, and are left out"
	TooLarge     Reason = "documents are over 32 MB, or PDFs over 128 MB, and are left out until they are divided"
	NoPDF        Reason = "documents are cut short or are no PDFs, and are left out until they are saved again"
)

// LeftOut has the names of the files that were left out, by the reason.
type LeftOut map[Reason][]string

// Add enters a file.
func (l LeftOut) Add(reason Reason, name string) { l[reason] = append(l[reason], name) }

// How many files a note names. A site's folder has thousands of images, which nobody misses.
const (
	documentsNamed = 50
	othersNamed    = 5
)

// Notes gives a sentence for each reason, which counts the files and names them.
func (l LeftOut) Notes() (notes []string) {
	for _, reason := range slices.Sorted(maps.Keys(l)) {
		names, most := slices.Sorted(slices.Values(l[reason])), documentsNamed
		switch reason {
		case OtherFormat:
			names, most = byTurns(names), othersNamed
		case Hidden, RepeatedLink:
			most = othersNamed
		}
		var quoted []string
		for _, name := range names[:min(len(names), most)] {
			quoted = append(quoted, fmt.Sprintf("%q", name))
		}
		if len(names) > most {
			quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
		}
		notes = append(notes, fmt.Sprintf("%d %s: %s", len(names), reason, strings.Join(quoted, ", ")))
	}
	return notes
}

// byTurns puts one name of each extension first, with those of office documents before all others. So a few names
// show what kinds of files there are, and a manual does not hide behind images.
func byTurns(names []string) []string {
	var office, firsts, others []string
	seen := map[string]bool{}
	for _, name := range names {
		extension := strings.ToLower(name[strings.LastIndexAny(name, "./")+1:])
		switch {
		case seen[extension]:
			others = append(others, name)
		case slices.Contains([]string{"doc", "docx", "odt", "rtf", "pptx", "rst", "adoc"}, extension):
			office = append(office, name)
		default:
			firsts = append(firsts, name)
		}
		seen[extension] = true
	}
	return slices.Concat(office, firsts, others)
}
