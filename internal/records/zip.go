package records

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Split names the part of a data set that is wanted from an archive or a workbook. It may be empty.
type Split string

// The splits of a data set.
const (
	Train      Split = "train"
	Validation Split = "validation"
	Test       Split = "test"
)

var (
	memberPath = regexp.MustCompile(`(?is)^(.*?\.(?:zip|xlsx|xlsm))#(.*)$`)
	dataName   = regexp.MustCompile(`(?i)^[^.].*\.(json|jsonl|ndjson)$`)
	tableName  = regexp.MustCompile(`(?i)^[^.].*\.(csv|tsv|parquet|xlsx)$`) // counts only in an archive without JSON

	// splitNames match whole words, so that "latest" is no test set.
	splitNames = map[Split]*regexp.Regexp{
		Train:      regexp.MustCompile(`(?i)(^|\PL)train(ing)?\PL`),
		Validation: regexp.MustCompile(`(?i)(^|\PL)(dev|development|val|valid|validation)\PL`),
		Test:       regexp.MustCompile(`(?i)(^|\PL)test(ing)?\PL`),
	}
)

// SplitMember parts "a.zip#dir/dev.json" into the archive and its member, and "a.xlsx#test"
// into the workbook and its sheet. Any other path is returned whole, with no member.
func SplitMember(path string) (file, member string) {
	parts := memberPath.FindStringSubmatch(path)
	if parts != nil {
		return parts[1], parts[2]
	}
	return path, ""
}

// JoinMember returns the path of an archive's member or a workbook's sheet. It undoes SplitMember.
func JoinMember(file, member string) string {
	if member == "" {
		return file
	}
	return file + "#" + member
}

// eachInZip reads the member that was asked for, or else the one that serves the split.
func (r *Reader) eachInZip(file *io.SectionReader, member string, visit Visitor) error {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return fmt.Errorf("%w; if the download was cut short, fetch it again", err)
	}
	switch {
	case findMember(archive, workbookPart) != nil:
		return r.eachInWorkbook(file, archive, member, visit)
	case findMember(archive, "mimetype") != nil, findMember(archive, "xl/workbook.bin") != nil:
		return errors.New("this kind of spreadsheet cannot be read; save it as .xlsx")
	}

	members := membersNamed(archive.File, dataName)
	if len(members) == 0 {
		members = membersNamed(archive.File, tableName)
	}
	if member == "" {
		member, err = chooseMember(r.Name, members, r.Split)
		if err != nil {
			return err
		}
	}
	chosen := findMember(archive, member)
	if chosen == nil {
		return fmt.Errorf("has no member %q; name one of %q", member, members)
	}
	r.Name += "#" + member
	if chosen.UncompressedSize64 > uint64(r.limits.bytes) { // package zip reads no more than that states
		return r.limits.errLarge
	}
	return r.eachInContent(func() (io.Reader, error) { return chosen.Open() }, visit)
}

func findMember(archive *zip.Reader, name string) *zip.File {
	for _, file := range archive.File {
		if file.Name == name {
			return file
		}
	}
	return nil
}

func membersNamed(files []*zip.File, pattern *regexp.Regexp) (names []string) {
	for _, file := range files {
		if pattern.MatchString(path.Base(file.Name)) && !slices.Contains(strings.Split(file.Name, "/"), "__MACOSX") {
			names = append(names, file.Name)
		}
	}
	return names
}

func chooseMember(archiveName string, members []string, split Split) (string, error) {
	if len(members) == 0 {
		return "", fmt.Errorf("holds no JSON, CSV, TSV, Parquet or Excel file; "+
			"name another member as %s#MEMBER", archiveName)
	}
	var fitting []string
	for _, member := range members {
		named := SplitsNamed(path.Base(member))
		if len(named) == 0 {
			named = SplitsNamed(member)
		}
		// Test data must never select a model by accident.
		if split == Validation && named[Test] {
			continue
		}
		if len(members) == 1 || named[split] {
			fitting = append(fitting, member)
		}
	}
	if len(fitting) == 1 {
		return fitting[0], nil
	}
	problem := "holds several data files"
	if split != "" {
		problem = fmt.Sprintf("has no single %s file", split)
	}
	if split == Validation {
		return "", fmt.Errorf("%s among %q; hold out a share of the training data, or name one as %s#MEMBER",
			problem, members, archiveName)
	}
	return "", fmt.Errorf("%s; name one of %q as %s#MEMBER", problem, members, archiveName)
}

// SplitsNamed returns the splits that the name of a file or a sheet mentions.
func SplitsNamed(name string) map[Split]bool {
	named := map[Split]bool{}
	for split, pattern := range splitNames {
		if pattern.MatchString(name + " ") { // a sheet's name may end with the word
			named[split] = true
		}
	}
	return named
}
