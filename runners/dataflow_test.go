package runners

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reask/internal/store/storetest"
	"reask/schemas"
)

func TestCheckRefusesWhatAJobCouldNotRunOn(t *testing.T) {
	for want, settings := range map[string]schemas.Dataflow{
		"nvidia-tesla-p4 is too old":   {Accelerator: "nvidia-tesla-p4"},
		"nvidia-tesla-p100 is too old": {Accelerator: "nvidia-tesla-p100"},
		"nvidia-tesla-v100 is too old": {Accelerator: "nvidia-tesla-v100"},
		"min_workers is 3":             {MinWorkers: 3, Workers: 2},
		"":                             {Accelerator: "nvidia-tesla-a100", MinWorkers: 3},
	} {
		settings.Project, settings.Region, settings.Image, settings.Machine = "p", "r", "i", "m"
		_, err := (&Dataflow{settings}).Check("gs://bucket", "auto")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAJobIsGoneOnlyAfterItWasNotFoundForLong(t *testing.T) {
	storetest.Bucket(t)
	var requests atomic.Int64
	storetest.Intercept(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		requests.Add(1)
		w.WriteHeader(http.StatusNotFound)
	})
	job := schemas.Job{Project: "p", Region: "r", ID: "old"}

	soon, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	status, err := Dataflow{}.Status(soon, job)
	if status.Ended || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("interrupted, it gave %+v, %v", status, err)
	}

	defer func(before time.Duration) { patience = before }(patience)
	patience = 300 * time.Millisecond
	requests.Store(0)
	status, err = Dataflow{}.Status(t.Context(), job)
	if !status.Ended || err != nil || requests.Load() < 2 {
		t.Errorf("%d requests gave %+v, %v", requests.Load(), status, err)
	}
	if err := (Dataflow{}).Cancel(t.Context(), job); err == nil {
		t.Error("a job that was never found counts as cancelled")
	}
}
