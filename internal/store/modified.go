package store

import (
	"os"
	"time"
)

// Modified returns the time at which a file was last written.
func Modified(path string) (time.Time, error) {
	if Remote(path) {
		attrs, err := attributes(path)
		if err != nil {
			return time.Time{}, err
		}
		return attrs.Created, nil // Updated also moves when an object changes its storage class
	}
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}
