package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"reask/schemas"
)

// Data is a data set, laid over the one that it comes from.
type Data struct {
	schemas.Data `yaml:",inline"`
	// These are the shares of the train file that its settings of the same names spell. They are 0 for files.
	ValidationShare, TestShare float64 `yaml:"-"`
}

func dataSection(top Place) (Section[Data], error) {
	s := section(top, "data", Data{})
	for i := range s.Entries {
		entry := &s.Entries[i]
		if entry.Value.From != "" {
			base, err := s.Find(entry.Value.From)
			if err != nil {
				return s, entry.Errorf("from", "%w", err)
			}
			if !slices.Contains(s.Names()[:i], base.Name) {
				return s, entry.Errorf("from", "%s must come before %s in the file", base.Name, entry.Name)
			}
			entry.base = &base.Place
			entry.Value = base.Value
			entry.Value.Labels = maps.Clone(base.Value.Labels)
			entry.Value.Columns = maps.Clone(base.Value.Columns)
			entry.Value.CorpusColumns = maps.Clone(base.Value.CorpusColumns)
			entry.Overlay(&entry.Value)
			entry.Value.From = "" // the resolved file spells everything out
		}
		if err := readShares(entry.Place, &entry.Value); err != nil {
			return s, err
		}
	}
	return s, nil
}

func readShares(p Place, d *Data) (err error) {
	if d.Train != "" && d.Validation == "" {
		d.Validation = fmt.Sprint(schemas.DefaultValidation)
	}
	if d.ValidationShare, err = share(p, "validation", d.Validation); err != nil {
		return err
	}
	if d.TestShare, err = share(p, "test", d.Test); err != nil {
		return err
	}
	if d.TestShare > 0 && d.Train == "" {
		return p.Errorf("test", "it is a share of the train file, and there is none: add one")
	}
	return nil
}

// share reads a setting that is either a file or a share. It is 0 for a file.
func share(p Place, key, value string) (float64, error) {
	share, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return 0, nil //nolint:nilerr // a file
	}
	if !(0 < share && share < 1) {
		return 0, p.Errorf(key, "it is %s, and must be a file or a share between 0 and 1", value)
	}
	return share, nil
}
