package runners

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"
	df "google.golang.org/api/dataflow/v1b3"

	"reask/schemas"
)

// Find returns the ID of the job with this name. The ID is empty if there is no such job.
func (Dataflow) Find(ctx context.Context, job schemas.Job) (id string, err error) {
	err = call(ctx, func(jobs *df.ProjectsLocationsJobsService) error {
		listing := jobs.List(job.Project, job.Region).Filter("ALL").Name(job.Name)
		return listing.Pages(ctx, func(page *df.ListJobsResponse) error {
			for _, listed := range page.Jobs {
				if listed.Name == job.Name {
					id = listed.Id
				}
			}
			return nil
		})
	})
	return id, err
}

// Status asks how a job is doing.
func (Dataflow) Status(ctx context.Context, job schemas.Job) (status schemas.JobStatus, err error) {
	// The service forgets old jobs, but now and then it also answers 404 for a live one (BEAM-6202).
	err = persist(ctx, func() (again bool, err error) {
		status.State, err = stateOf(ctx, job)
		return hasStatus(err, http.StatusNotFound), err
	})
	if hasStatus(err, http.StatusNotFound) {
		return schemas.JobStatus{State: "gone", Ended: true}, nil
	}
	if err != nil {
		return status, err
	}
	status.Ended = ended(status.State)
	switch {
	case !status.Ended:
		status.Warnings = messages(ctx, job, "JOB_MESSAGE_WARNING")
	case status.State == "failed":
		// The service's first error gives the reason, such as a lack of quota.
		reasons := append(messages(ctx, job, "JOB_MESSAGE_ERROR"), "no reason given")
		status.Problem = fmt.Errorf("the job failed (%s): see %s", reasons[0], job.Link())
	case status.State != "done":
		status.Problem = fmt.Errorf("the job was %s: run again to go on from its checkpoints", status.State)
	}
	return status, nil
}

func stateOf(ctx context.Context, job schemas.Job) (state string, err error) {
	err = call(ctx, func(jobs *df.ProjectsLocationsJobsService) error {
		now, err := jobs.Get(job.Project, job.Region, job.ID).Context(ctx).Do()
		if err == nil {
			state = cmp.Or(strings.ToLower(strings.TrimPrefix(now.CurrentState, "JOB_STATE_")), "pending")
		}
		return err
	})
	return state, err
}

func ended(state string) bool {
	return slices.Contains([]string{"done", "failed", "cancelled", "drained", "updated"}, state)
}

// messages gives the first lines of a job's messages that are at least so important. It
// asks once and gives what it gets, since the next poll asks again and the job's page has them too.
func messages(ctx context.Context, job schemas.Job, importance string) (lines []string) {
	service, err := api()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	messages := service.Projects.Locations.Jobs.Messages
	listing := messages.List(job.Project, job.Region, job.ID).MinimumImportance(importance)
	_ = listing.Pages(ctx, func(page *df.ListJobMessagesResponse) error {
		for _, message := range page.JobMessages {
			line, _, _ := strings.Cut(message.MessageText, "\n")
			lines = append(lines, line)
		}
		return nil
	})
	return lines
}

// Cancel returns once the service has agreed to stop a job, or the job is over. The service
// answers 400 both for one that has ended, and for one that is too new to be cancelled.
func (Dataflow) Cancel(ctx context.Context, job schemas.Job) error {
	return persist(ctx, func() (again bool, err error) {
		err = call(ctx, func(jobs *df.ProjectsLocationsJobsService) error {
			change := &df.Job{RequestedState: "JOB_STATE_CANCELLED"}
			_, err := jobs.Update(job.Project, job.Region, job.ID, change).Context(ctx).Do()
			return err
		})
		if !hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusConflict) {
			return false, err
		}
		state, _ := stateOf(ctx, job) // without an answer, the job counts as live
		if ended(state) || state == "cancelling" {
			return false, nil
		}
		return true, err
	})
}

// patience is how long an answer that may pass is not believed. It is a variable so that tests need not wait.
var patience = 5 * time.Minute

// persist repeats an attempt for as long as the attempt asks to be repeated, and returns its last error.
func persist(ctx context.Context, attempt func() (again bool, err error)) error {
	deadline := time.Now().Add(patience)
	backoff := gax.Backoff{Initial: 200 * time.Millisecond, Max: 5 * time.Second, Multiplier: 2}
	for {
		again, err := attempt()
		if !again || time.Now().After(deadline) {
			return err
		}
		if gax.Sleep(ctx, backoff.Pause()) != nil {
			return context.Cause(ctx)
		}
	}
}
