package datasets

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	memberPath = regexp.MustCompile(`(?is)^(.*?\.zip)#(.*)$`)
	dataName   = regexp.MustCompile(`(?i)^[^.].*\.(json|jsonl|ndjson)$`)
	tableName  = regexp.MustCompile(`(?i)^[^.].*\.(csv|tsv|parquet)$`) // counts only in an archive without JSON

	// splitNames match whole words, so that "latest" is no test set.
	splitNames = map[Split]*regexp.Regexp{
		Train:      regexp.MustCompile(`(?i)(^|\PL)train(ing)?\PL`),
		Validation: regexp.MustCompile(`(?i)(^|\PL)(dev|development|val|valid|validation)\PL`),
		Test:       regexp.MustCompile(`(?i)(^|\PL)test(ing)?\PL`),
	}
)

// SplitMember parts "a.zip#dir/dev.json" into the archive and its member. Any
// other path is returned whole, with no member.
func SplitMember(path string) (file, member string) {
	if parts := memberPath.FindStringSubmatch(path); parts != nil {
		return parts[1], parts[2]
	}
	return path, ""
}

// JoinMember undoes SplitMember.
func JoinMember(file, member string) string {
	if member == "" {
		return file
	}
	return file + "#" + member
}

func isZip(content []byte) bool {
	return bytes.HasPrefix(content, []byte("PK\x03\x04")) || bytes.HasPrefix(content, []byte("PK\x05\x06"))
}

// unzip returns the name and the content of the member that was asked for, or
// else of the one that serves the split.
func unzip(archiveName string, archive []byte, member string, split Split) (string, []byte, error) {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return "", nil, fmt.Errorf("%w; if the download was cut short, fetch it again", err)
	}
	members := membersNamed(reader.File, dataName)
	if len(members) == 0 {
		members = membersNamed(reader.File, tableName)
	}
	if slices.ContainsFunc(reader.File, func(file *zip.File) bool { return file.Name == "xl/workbook.xml" }) {
		return "", nil, errors.New(`this is an Excel workbook; save the sheet as "CSV UTF-8"`)
	}
	if member == "" {
		if member, err = chooseMember(archiveName, members, split); err != nil {
			return "", nil, err
		}
	}
	at := slices.IndexFunc(reader.File, func(file *zip.File) bool { return file.Name == member })
	if at < 0 {
		return "", nil, fmt.Errorf("has no member %q; name one of %q", member, members)
	}
	if reader.File[at].UncompressedSize64 > maxFileBytes {
		return "", nil, errLargeFile
	}
	content, err := unpack(reader.File[at].Open())
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", member, err)
	}
	return member, content, nil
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
		return "", fmt.Errorf("holds no JSON, CSV, TSV or Parquet file; name another member as %s#MEMBER", archiveName)
	}
	var fitting []string
	for _, member := range members {
		named := splitsNamed(path.Base(member))
		if len(named) == 0 {
			named = splitsNamed(member)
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

func splitsNamed(name string) map[Split]bool {
	named := map[Split]bool{}
	for split, pattern := range splitNames {
		if pattern.MatchString(name) {
			named[split] = true
		}
	}
	return named
}
