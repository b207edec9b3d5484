package secret

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/option"
	"google.golang.org/api/secretmanager/v1"
)

// ManagerVariable names another address for Secret Manager's API.
const ManagerVariable = "REASK_SECRETS_ENDPOINT"

var errEmpty = errors.New("the secret is empty")

// known has what this process has read, since a model is opened again for every block of questions.
var known = struct {
	sync.Mutex
	values map[[2]string]string // by the API's address and the version
}{values: map[[2]string]string{}}

func managed(version string) (string, error) {
	known.Lock()
	defer known.Unlock()
	address := os.Getenv(ManagerVariable)
	name := [2]string{address, version}
	if value, found := known.values[name]; found {
		return value, nil
	}
	value, err := access(address, version)
	if err == nil {
		known.values[name] = value
	}
	return value, err
}

func access(address, version string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var options []option.ClientOption
	if address != "" {
		options = append(options, option.WithEndpoint(address))
	}
	service, err := secretmanager.NewService(ctx, options...)
	if err != nil {
		return "", err
	}
	response, err := service.Projects.Secrets.Versions.Access(version).Context(ctx).Do()
	if err != nil {
		return "", err
	}
	if response.Payload == nil {
		return "", errEmpty
	}
	data, err := base64.StdEncoding.DecodeString(response.Payload.Data)
	value := strings.TrimSpace(string(data))
	if err == nil && value == "" {
		return "", errEmpty
	}
	return value, err
}
