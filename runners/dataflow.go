package runners

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/protox"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow/dataflowlib"
	df "google.golang.org/api/dataflow/v1b3"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/schemas"
)

const (
	// DefaultWorkers is small, since every worker has a GPU and training keeps only one busy.
	DefaultWorkers = 2
	defaultDiskGB  = 100 // for the CUDA image and the cached models
)

// Dataflow is Google Cloud's service. Its settings matter only for submitting.
type Dataflow struct{ schemas.Dataflow }

var (
	acceleratorName = regexp.MustCompile(`^nvidia-[a-z0-9-]+$`)
	// The image's CUDA 13 starts at compute capability 7.5, which is the T4's.
	oldAccelerator = regexp.MustCompile(`^nvidia-(tesla-)?(k80|p4|p100|v100)(-|$)`)
)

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
	case oldAccelerator.MatchString(d.Accelerator):
		return "", fmt.Errorf("the %s is too old for the worker image's CUDA 13: name one such as nvidia-l4",
			d.Accelerator)
	case gpu && device != "auto" && device != "cuda:0":
		return "", fmt.Errorf("--device %s would leave each worker's GPU idle: drop it, or the accelerator", device)
	case gpu:
		device = "cuda:0" // and not auto, which would fall back on the CPU
	case strings.HasPrefix(device, "cuda"):
		return "", fmt.Errorf("--device %s needs workers with a GPU: add --accelerator", device)
	}
	d.Machine = cmp.Or(d.Machine, defaultMachines[d.Accelerator])
	if d.Machine == "" {
		return "", fmt.Errorf("add --machine, with a type that takes an %s", d.Accelerator)
	}
	d.DiskGB = cmp.Or(d.DiskGB, defaultDiskGB)
	d.Workers = cmp.Or(d.Workers, max(DefaultWorkers, d.MinWorkers))
	if d.MinWorkers > d.Workers {
		return "", fmt.Errorf("dataflow.min_workers is %d, and at most %d workers are allowed: "+
			"lower it, or raise --workers", d.MinWorkers, d.Workers)
	}
	return device, nil
}

// defaultMachines has a machine type for each accelerator that is known, and for workers without an accelerator.
var defaultMachines = map[string]string{
	"":                "n2-standard-8",
	"nvidia-l4":       "g2-standard-8",
	"nvidia-tesla-t4": "n1-standard-8",
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// Name gives a run's job a name of its own, in the letters that Dataflow allows.
func (d Dataflow) Name(experiment, run string) schemas.Job {
	name := strings.ToLower(fmt.Sprintf("reask-%.30s-%s", experiment, run))
	return schemas.Job{Project: d.Project, Region: d.Region, Name: notInNames.ReplaceAllString(name, "-")}
}

// Submit stages this program and the pipeline in the output folder, and creates the job.
func (d Dataflow) Submit(
	ctx context.Context, job schemas.Job, pipeline *beam.Pipeline, root artifact.Root,
) (id string, err error) {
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
	if hasStatus(err, http.StatusConflict) || passing(err) {
		if id, _ := d.Find(ctx, job); id != "" {
			return id, nil
		}
	}
	_, refused := errors.AsType[refusal](err)
	if err != nil && (tries > 1 || tries == 1 && !refused) {
		return "", fmt.Errorf("%w: %w", err, schemas.ErrJobMayExist)
	}
	return id, err
}

func (d Dataflow) stage(
	ctx context.Context, job schemas.Job, pipeline *beam.Pipeline, root artifact.Root,
) (*df.Job, error) {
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
		accelerator := "worker_accelerator=type:" + d.Accelerator + ";count:1;install-nvidia-driver:latest"
		options.DataflowServiceOptions = []string{accelerator}
	}
	// Autoscaling adds no worker for work that cannot be split, as a training cannot.
	if d.MinWorkers > 1 {
		options.NumWorkers = int64(d.MinWorkers)
		minWorkers := fmt.Sprint("min_num_workers=", d.MinWorkers)
		options.DataflowServiceOptions = append(options.DataflowServiceOptions, minWorkers)
	}
	return dataflowlib.Translate(ctx, portable, options, binary.Path, staged, fmt.Sprintf("%x", sha256.Sum256(content)))
}
