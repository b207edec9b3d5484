package hub

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// hubHome is under ~/.cache on every system, as huggingface_hub has it.
func hubHome() (string, error) {
	if home := envPath("HF_HOME"); home != "" {
		return home, nil
	}
	if caches := envPath("XDG_CACHE_HOME"); caches != "" {
		return filepath.Join(caches, "huggingface"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no folder to keep models in (%w): set HF_HOME", err)
	}
	return filepath.Join(home, ".cache", "huggingface"), nil
}

// envPath expands a leading ~, which no shell has done if the variable came
// from a Dockerfile or a service definition.
func envPath(name string) string {
	path := os.Getenv(name)
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

// token is implicit, in huggingface_hub's word, whether it comes from HF_TOKEN or from the file.
func token() string {
	if isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		return ""
	}
	if token := strings.TrimSpace(os.Getenv("HF_TOKEN")); token != "" {
		return token
	}
	path := envPath("HF_TOKEN_PATH")
	if home, err := hubHome(); path == "" && err == nil {
		path = filepath.Join(home, "token")
	}
	content, _ := os.ReadFile(path) // public models need none
	return strings.TrimSpace(string(content))
}

func endpoint() (*url.URL, error) {
	address, err := parseWebAddress(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if err != nil {
		return nil, fmt.Errorf("HF_ENDPOINT: %w", err)
	}
	return address, nil
}

func offline() bool { return isSet("HF_HUB_OFFLINE") }

func isSet(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

// patience is how long a server may stay silent before the request is repeated.
func patience() time.Duration {
	if seconds, err := strconv.ParseFloat(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"), 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 86400) * float64(time.Second))
	}
	return 30 * time.Second
}
