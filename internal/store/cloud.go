package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

const (
	// With pauses that double from 50 ms to 30 s, a request is tried for about two minutes.
	attempts = 16
	// Parallel is how many small requests to have under way at once.
	Parallel = 16
)

// cloud is Cloud Storage. Its client checks every upload and download by CRC32C.
type cloud struct{}

var client = sync.OnceValues(func() (*storage.Client, error) {
	c, err := storage.NewClient(context.Background())
	if err != nil {
		return nil, fmt.Errorf("%w: sign in with gcloud auth application-default login", err)
	}
	// Every request here may be repeated: a file is written whole, and removing twice is removing once.
	c.SetRetry(storage.WithPolicy(storage.RetryAlways), storage.WithMaxAttempts(attempts),
		storage.WithBackoff(gax.Backoff{Initial: 50 * time.Millisecond, Max: 30 * time.Second, Multiplier: 2}),
		storage.WithErrorFunc(func(err error) bool { return storage.ShouldRetry(err) || errors.Is(err, io.EOF) }))
	return c, nil
})

func locate(path string) (bucket *storage.BucketHandle, name string, err error) {
	c, err := client()
	if err != nil {
		return nil, "", describe(path, err)
	}
	bucketName, name, _ := strings.Cut(strings.TrimPrefix(Join(path), scheme), "/")
	return c.Bucket(bucketName), name, nil
}

// onObject calls f with the object at a path.
func onObject(path string, f func(context.Context, *storage.ObjectHandle) error) error {
	bucket, name, err := locate(path)
	if err != nil {
		return err
	}
	if name == "" {
		return describe(path, storage.ErrObjectNotExist)
	}
	return describe(path, f(context.Background(), bucket.Object(name)))
}

// describe turns an error of Cloud Storage into the error that a disk would return.
func describe(path string, err error) error {
	status, _ := errors.AsType[*googleapi.Error](err)
	_, described := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil || described:
		return err
	case errors.Is(err, storage.ErrObjectNotExist):
		err = fs.ErrNotExist
	case errors.Is(err, storage.ErrBucketNotExist):
		err = errors.New("there is no such bucket: create it, or check its name")
	case status == nil:
	case status.Code == http.StatusPreconditionFailed:
		err = fs.ErrExist
	case status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden:
		err = fmt.Errorf("%w (%s): the account needs roles/storage.objectAdmin on the bucket",
			fs.ErrPermission, cmp.Or(status.Message, http.StatusText(status.Code)))
	}
	return &fs.PathError{Op: "accessing", Path: path, Err: err}
}

// download goes on from where a connection was cut, in the same generation of the object.
type download struct {
	io.ReadCloser
	path string
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, describe(d.path, err)
}

func (cloud) open(path string) (in io.ReadCloser, err error) {
	err = onObject(path, func(ctx context.Context, object *storage.ObjectHandle) error {
		reader, err := object.NewReader(ctx)
		in = download{reader, path}
		return err
	})
	return in, err
}

func (cloud) write(path string, replace bool, fill func(io.Writer) error) (err error) {
	_, err = upload(path, storage.Conditions{DoesNotExist: !replace}, fill)
	return err
}

func attributes(path string) (attrs *storage.ObjectAttrs, err error) {
	err = onObject(path, func(ctx context.Context, object *storage.ObjectHandle) (err error) {
		attrs, err = object.Attrs(ctx)
		return err
	})
	return attrs, err
}

func (cloud) digest(path string) (string, error) {
	attrs, err := attributes(path)
	if err != nil {
		return "", err
	}
	if digest, noted := strings.CutSuffix(attrs.Metadata[digestNote], fingerprint(attrs)); noted {
		return digest, nil
	}
	if attrs.Size > notedBytes { // somebody's model or data, which is about to be read anyway
		path, err = Local(path)
		if err != nil {
			return "", err
		}
	}
	return digestContent(path)
}

func (cloud) copy(from, to string) error {
	return onObject(from, func(ctx context.Context, source *storage.ObjectHandle) error {
		bucket, name, err := locate(to)
		if err == nil {
			_, err = bucket.Object(name).CopierFrom(source).Run(ctx)
		}
		return err
	})
}

func (cloud) stat(path string) (Entry, error) {
	attrs, err := attributes(path)
	if err == nil {
		return Entry{Name: filepath.Base(path), Size: attrs.Size, Modified: attrs.Created}, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return Entry{}, err
	}
	if inside, unlisted := objects(path, "/"); unlisted != nil || len(inside) > 0 {
		return Entry{Name: filepath.Base(path), IsDir: true}, unlisted
	}
	return Entry{}, err
}

// objects lists what lies under a folder: all of it, or with the delimiter "/" the first level.
func objects(dir, delimiter string) (all []*storage.ObjectAttrs, err error) {
	bucket, name, err := locate(dir)
	if err != nil {
		return nil, err
	}
	query := &storage.Query{Prefix: strings.TrimPrefix(name+"/", "/"), Delimiter: delimiter}
	listing := bucket.Objects(context.Background(), query)
	for {
		attrs, err := listing.Next()
		if errors.Is(err, iterator.Done) {
			return all, nil
		}
		if err != nil {
			return nil, describe(dir, err)
		}
		all = append(all, attrs)
	}
}

func (cloud) list(dir string) (entries []Entry, err error) {
	all, err := objects(dir, "/")
	for _, attrs := range all {
		name := filepath.Base(attrs.Prefix + attrs.Name)
		// The console marks a folder with an empty object of its name.
		if !strings.HasSuffix(attrs.Name, "/") && name != "." && name != ".." {
			entry := Entry{Name: name, IsDir: attrs.Prefix != "", Size: attrs.Size, Modified: attrs.Created}
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, err
}

func (cloud) removeAll(path string) error {
	bucket, name, err := locate(path)
	if err != nil {
		return err
	}
	all, err := objects(path, "")
	if err != nil {
		return err
	}
	return Each(append(all, &storage.ObjectAttrs{Name: name}), func(_ int, attrs *storage.ObjectAttrs) error {
		err := bucket.Object(attrs.Name).Delete(context.Background())
		if !errors.Is(err, storage.ErrObjectNotExist) {
			return describe(path, err)
		}
		return nil
	})
}
