package transforms

import (
	"reask/internal/datasets"
	"reask/internal/joins"
	"reask/internal/records"
	"reask/internal/source"
	"reask/internal/spool"
	"reask/schemas"
)

// Locations names the files of a data set. Each is a path, a gs or https address, or empty.
type Locations struct {
	Train, Validation, Test string
	Columns                 map[string]string // the files' own names for columns, by reask's

	// What retrievers need. A corpus may also be a folder of documents.
	Corpus        string
	CorpusColumns map[string]string
	Qrels         []string
}

// Files is the files of a data set, once they have been read.
type Files struct {
	Pinned Locations

	name       string
	bySplit    map[records.Split]dataFile
	corpus     source.File
	qrels      []qrelsFile
	judgements map[string][]schemas.Judgement // of all those files
}

// dataFile is a file of dialogues or of rewrites.
type dataFile struct {
	source.File
	ReadAs
	dialogues spool.Dialogues
}

// ReadAs says how a stage is to read a file.
type ReadAs struct {
	Member   string          `json:"member,omitempty"` // of an archive
	Split    records.Split   `json:"split,omitempty"`
	Columns  records.Columns `json:"columns,omitempty"`
	IDPrefix string          `json:"id_prefix,omitempty"` // from records.Findings
}

func (r ReadAs) file(input schemas.Input) records.File {
	path := records.JoinMember(input.Path, r.Member)
	return records.File{Path: path, Split: r.Split, Columns: r.Columns, IDPrefix: r.IDPrefix}
}

// ReadFiles reads and checks a data set's files.
func ReadFiles(s Scope, locations Locations) Files {
	files := Files{Pinned: locations, name: s.name, bySplit: map[records.Split]dataFile{}}
	columns := records.Columns(locations.Columns)
	if locations.Train == "" && locations.Test == "" {
		s.Failf("", "it needs a train file, a test file, or both")
	}
	s.Refuse("columns", datasets.CheckColumns(columns))

	var all []records.Findings
	read := func(split records.Split, location string) (pinned string) {
		if location == "" {
			return ""
		}
		file, findings := s.readDialogues(split, location, columns)
		files.bySplit[split] = file
		all = append(all, findings)
		return file.Pinned
	}
	files.Pinned.Train = read(records.Train, locations.Train)
	files.Pinned.Validation = read(records.Validation, locations.Validation)
	files.Pinned.Test = read(records.Test, locations.Test)
	s.Refuse("columns", columns.CheckFound(all...))
	files.findCorpus(s)
	files.readQrels(s)
	return files
}

func (s Scope) readDialogues(
	split records.Split, location string, columns records.Columns,
) (file dataFile, findings records.Findings) {
	key := string(split)
	file.File = s.findFile(key, location)
	if s.Failed() {
		return file, findings
	}
	file.ReadAs = ReadAs{Member: file.File.Member, Split: split, Columns: columns}
	var err error
	file.dialogues, findings, err = datasets.Spool(file.file(file.Input))
	if s.Refuse(key, err) {
		return file, findings
	}
	var copies string
	file.dialogues, copies = datasets.Distinct(file.dialogues)
	if copies != "" {
		findings.Notes = append(findings.Notes, copies)
	}
	file.IDPrefix = findings.IDPrefix
	if isLabelled(file.dialogues) && split != records.Test {
		s.Failf(key, "these are labelled texts, and classifiers are only tested: name the file as test")
	}
	s.noteAll(key, findings.Notes)
	if count := datasets.Unquoted(file.dialogues.Each()); count > 0 {
		s.notef(key, "%d answers are not in their passages word for word; "+
			"training takes the closest span, and scores use them as they are", count)
	}
	return file, findings
}

func (s Scope) noteAll(key string, notes []string) {
	for _, note := range notes {
		s.notef(key, "%s", note)
	}
}

func isLabelled(dialogues spool.Dialogues) bool {
	return len(dialogues) > 0 && dialogues[0].Format == schemas.Labelled
}

// list returns the train, validation and test files, as far as there are any.
func (f Files) list() (files []dataFile) {
	for _, split := range []records.Split{records.Train, records.Validation, records.Test} {
		if file, found := f.bySplit[split]; found {
			files = append(files, file)
		}
	}
	return files
}

// rewrites gathers the rewrites of all the files, whatever a split leaves out.
func (f Files) rewrites() *joins.Rewrites {
	rewrites := new(joins.Rewrites)
	for _, file := range f.list() {
		for dialogue := range file.dialogues.Each() {
			rewrites.Add(dialogue)
		}
	}
	return rewrites
}
