package runners

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/protox"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow/dataflowlib"
	"github.com/googleapis/gax-go/v2"
	df "google.golang.org/api/dataflow/v1b3"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/schemas"
)

const (
	// DefaultWorkers is small, since every worker has a GPU and training keeps only one busy.
	DefaultWorkers = 2
	defaultDiskGB  = 100 // for the CUDA image and the cached models

	// EndpointVariable names another address for the Dataflow API.
	EndpointVariable = "REASK_DATAFLOW_ENDPOINT"
	apiAttempts      = 12
)

// Dataflow is Google Cloud's service. Its settings matter only for submitting.
type Dataflow struct{ schemas.Dataflow }

var acceleratorName = regexp.MustCompile(`^nvidia-[a-z0-9-]+$`)

// Check completes the settings for a submission, and gives the device that the workers are to use.
func (d *Dataflow) Check(out, device string) (string, error) {
	for _, needed := range [][2]string{{"project", d.Project}, {"region", d.Region}, {"image", d.Image}} {
		if needed[1] == "" {
			return "", fmt.Errorf("--runner dataflow needs --%[1]s, or dataflow.%[1]s in the file", needed[0])
		}
	}
	if d.Accelerator == "none" {
		d.Accelerator = ""
	}
	switch gpu := d.Accelerator != ""; {
	case !store.Remote(out):
		return "", fmt.Errorf("workers on Dataflow cannot reach %s: give a gs:// address as --out", out)
	case gpu && !acceleratorName.MatchString(d.Accelerator):
		return "", fmt.Errorf("%q is no accelerator: name one such as nvidia-l4", d.Accelerator)
	case gpu && device != "auto" && device != "cuda:0":
		return "", fmt.Errorf("--device %s would leave each worker's GPU idle: drop it, or the accelerator", device)
	case gpu:
		device = "cuda:0" // and not auto, which would fall back on the CPU
	case strings.HasPrefix(device, "cuda"):
		return "", fmt.Errorf("--device %s needs workers with a GPU: add --accelerator", device)
	}
	d.Machine = cmp.Or(d.Machine, map[string]string{"": "n2-standard-8", "nvidia-l4": "g2-standard-8", "nvidia-tesla-t4": "n1-standard-8"}[d.Accelerator])
	if d.Machine == "" {
		return "", fmt.Errorf("add --machine, with a type that takes an %s", d.Accelerator)
	}
	d.Workers, d.DiskGB = cmp.Or(d.Workers, DefaultWorkers), cmp.Or(d.DiskGB, defaultDiskGB)
	return device, nil
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// Name gives a run's job a name of its own, in the letters that Dataflow allows.
func (d Dataflow) Name(experiment, run string) schemas.Job {
	name := strings.ToLower(fmt.Sprintf("reask-%.30s-%s", experiment, run))
	return schemas.Job{Project: d.Project, Region: d.Region, Name: notInNames.ReplaceAllString(name, "-")}
}

// Submit stages this program and the pipeline in the output folder, and creates the job.
func (d Dataflow) Submit(ctx context.Context, job schemas.Job, pipeline *beam.Pipeline, root artifact.Root) (id string, err error) {
	request, err := d.stage(ctx, job, pipeline, root)
	if err != nil || ctx.Err() != nil {
		return "", cmp.Or(err, ctx.Err())
	}
	request.ClientRequestId = job.Name // so that asking twice makes one job
	// An interruption waits for the answer: without the ID there is no cancelling.
	ctx = context.WithoutCancel(ctx)
	tries := 0
	err = call(ctx, func(jobs *df.ProjectsLocationsJobsService) error {
		tries++
		created, err := jobs.Create(job.Project, job.Region, request).Context(ctx).Do()
		if err == nil {
			id = created.Id
		}
		return err
	})
	if hasStatus(err, http.StatusConflict) {
		if id, _ := d.Find(ctx, job); id != "" {
			return id, nil
		}
	}
	if _, refused := errors.AsType[refusal](err); err != nil && (tries > 1 || tries == 1 && !refused) {
		return "", fmt.Errorf("%w: %w", err, schemas.ErrJobMayExist)
	}
	return id, err
}

func (d Dataflow) stage(ctx context.Context, job schemas.Job, pipeline *beam.Pipeline, root artifact.Root) (*df.Job, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	binary, err := artifact.Outside(path)
	if err == nil {
		binary, err = root.Share(binary)
	}
	if err != nil {
		return nil, err
	}

	portable, err := model(ctx, pipeline, graphx.URNEnvDocker, d.Image)
	if err != nil {
		return nil, err
	}
	worker := protox.MustEncode(&pipepb.ArtifactUrlPayload{Url: binary.Path, Sha256: binary.Digest})
	if err := graphx.UpdateDefaultEnvWorkerType(graphx.URNArtifactURLType, worker, portable); err != nil {
		return nil, err
	}
	temp := store.Join(root.Temp(), job.Name)
	staged, content := store.Join(temp, "pipeline.pb"), protox.MustEncode(portable)
	if err := store.WriteBytes(staged, content); err != nil {
		return nil, err
	}

	options := &dataflowlib.JobOptions{
		Name: job.Name, Project: job.Project, Region: job.Region, TempLocation: temp,
		Experiments:    []string{"beam_fn_api", "use_runner_v2", "use_unified_worker", "use_portable_job_submission"},
		ContainerImage: d.Image, WorkerHash: binary.Digest, Labels: map[string]string{"tool": "reask"},
		MachineType: d.Machine, DiskSizeGb: int64(d.DiskGB), MaxNumWorkers: int64(d.Workers),
		ServiceAccountEmail: d.ServiceAccount, Subnetwork: d.Subnetwork, NoUsePublicIPs: d.PrivateIPs,
		WorkerHarnessThreads: 1, // a process does one piece of model work at a time
	}
	if d.Accelerator != "" {
		options.DataflowServiceOptions = []string{"worker_accelerator=type:" + d.Accelerator + ";count:1;install-nvidia-driver:latest"}
	}
	return dataflowlib.Translate(ctx, portable, options, binary.Path, staged, fmt.Sprintf("%x", sha256.Sum256(content)))
}

// Find gives the ID of the job with this name, or nothing.
func (Dataflow) Find(ctx context.Context, job schemas.Job) (id string, err error) {
	err = call(ctx, func(jobs *df.ProjectsLocationsJobsService) error {
		return jobs.List(job.Project, job.Region).Filter("ALL").Name(job.Name).Pages(ctx, func(page *df.ListJobsResponse) error {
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
	err = call(ctx, func(jobs *df.ProjectsLocationsJobsService) error {
		now, err := jobs.Get(job.Project, job.Region, job.ID).Context(ctx).Do()
		if err == nil {
			status.State = cmp.Or(strings.ToLower(strings.TrimPrefix(now.CurrentState, "JOB_STATE_")), "pending")
		}
		return err
	})
	if hasStatus(err, http.StatusNotFound) { // the service forgets old jobs
		return schemas.JobStatus{State: "gone", Ended: true}, nil
	}
	switch status.State {
	case "done":
		status.Ended = true
	case "cancelled", "drained", "updated":
		status.Ended, status.Problem = true, fmt.Errorf("the job was %s: run again to go on from its checkpoints", status.State)
	case "failed":
		status.Ended, status.Problem = true, fmt.Errorf("the job failed (%s): see %s", firstError(ctx, job), job.Link())
	}
	return status, err
}

// firstError is the service's own word on a failure, such as a lack of quota.
func firstError(ctx context.Context, job schemas.Job) (message string) {
	_ = call(ctx, func(jobs *df.ProjectsLocationsJobsService) error { // the link has it too
		list, err := jobs.Messages.List(job.Project, job.Region, job.ID).MinimumImportance("JOB_MESSAGE_ERROR").PageSize(1).Context(ctx).Do()
		if err == nil && len(list.JobMessages) > 0 {
			message, _, _ = strings.Cut(list.JobMessages[0].MessageText, "\n")
		}
		return err
	})
	return cmp.Or(message, "no reason given")
}

// Cancel asks the service to stop a job.
func (Dataflow) Cancel(ctx context.Context, job schemas.Job) error {
	return call(ctx, func(jobs *df.ProjectsLocationsJobsService) error {
		_, err := jobs.Update(job.Project, job.Region, job.ID, &df.Job{RequestedState: "JOB_STATE_CANCELLED"}).Context(ctx).Do()
		return err
	})
}

func hasStatus(err error, code int) bool {
	answer, is := errors.AsType[*googleapi.Error](err)
	return is && answer.Code == code
}

// refusal is the service's answer in one line.
type refusal struct{ answer *googleapi.Error }

func (r refusal) Unwrap() error { return r.answer }

func (r refusal) Error() string {
	message := fmt.Sprintf("Dataflow answered %d: %s", r.answer.Code, strings.Join(strings.Fields(r.answer.Message), " "))
	if r.answer.Code == http.StatusForbidden {
		message += " (docs/dataflow.md lists the APIs and roles that are needed)"
	}
	return message
}

// api is made once, so that polls share their token and their connection.
var api = sync.OnceValues(func() (*df.Service, error) {
	var options []option.ClientOption
	if endpoint := os.Getenv(EndpointVariable); endpoint != "" {
		options = append(options, option.WithEndpoint(endpoint))
	}
	return df.NewService(context.Background(), options...)
})

// call makes a request, and repeats it for some minutes while the service or the network fails.
func call(ctx context.Context, request func(*df.ProjectsLocationsJobsService) error) error {
	service, err := api()
	if err != nil {
		return fmt.Errorf("%w: sign in with gcloud auth application-default login", err)
	}
	backoff := gax.Backoff{Initial: 200 * time.Millisecond, Max: time.Minute, Multiplier: 2}
	for attempt := 1; ; attempt++ {
		err := request(service.Projects.Locations.Jobs)
		_, passing := errors.AsType[net.Error](err)
		if answer, answered := errors.AsType[*googleapi.Error](err); answered {
			passing, err = answer.Code == http.StatusTooManyRequests || answer.Code >= 500, refusal{answer}
		}
		if !passing || attempt == apiAttempts || gax.Sleep(ctx, backoff.Pause()) != nil {
			return err
		}
	}
}
