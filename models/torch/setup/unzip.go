//go:build ignore

// Unzip downloads PyTorch's libtorch archive and unpacks its one top folder, so
// that the build needs neither curl nor unzip.
//
//	go run unzip.go URL FOLDER
package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
)

func main() {
	if err := fetch(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func fetch(url, folder string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	top, err := fs.Sub(archive, "libtorch")
	if err != nil {
		return err
	}
	return os.CopyFS(folder, top)
}
