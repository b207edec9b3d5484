package main

import (
	"cmp"
	"errors"
	"fmt"

	"reask/pipelines/run"
	"reask/runners"
	"reask/schemas"
)

// runnerFlags say where a job runs.
type runnerFlags struct {
	Runner string `enum:"local,dataflow,portable" default:"local" help:"Where the Beam job runs: ${enum}."`

	Image   string `group:"Dataflow and portable" placeholder:"IMAGE" help:"The workers' container image."`
	Workers int    `group:"Dataflow and portable" placeholder:"N" help:"The most workers to use (default: 2)."`

	Project     string `group:"Dataflow" placeholder:"ID" help:"The Google Cloud project."`
	Region      string `group:"Dataflow" placeholder:"NAME" help:"The region, such as us-central1."`
	Accelerator string `group:"Dataflow" placeholder:"TYPE" help:"A GPU for every worker, such as nvidia-l4; none overrides the file's."`
	Machine     string `group:"Dataflow" placeholder:"TYPE" help:"The workers' machine type (default: one that suits the accelerator)."`
	Detach      bool   `group:"Dataflow" help:"Leave the job running, to be collected by the same command. --json gives job, state and link."`

	Endpoint      string `group:"Portable" placeholder:"HOST:PORT" help:"The Beam job service."`
	WorkerCommand string `group:"Portable" placeholder:"PATH" help:"Beam's boot program on the service's machines, in place of an image."`
}

// configure sets the runner. Flags override the file's settings.
func (f runnerFlags) configure(o *run.Options, file schemas.Dataflow) (err error) {
	forDataflow := f.Project+f.Region+f.Accelerator+f.Machine != "" || f.Detach
	forPortable := f.Endpoint+f.WorkerCommand != ""
	switch {
	case forDataflow && f.Runner != "dataflow":
		return errors.New("--project, --region, --accelerator, --machine and --detach need --runner dataflow")
	case forPortable && f.Runner != "portable":
		return errors.New("--endpoint and --worker-command need --runner portable")
	case (f.Image != "" || f.Workers != 0) && f.Runner == "local":
		return errors.New("--image and --workers need --runner dataflow or portable")
	case f.Workers < 0:
		return fmt.Errorf("--workers %d: it must be at least 1", f.Workers)
	}

	service := runners.Dataflow{Dataflow: file}
	o.Elsewhere = f.Runner != "local"
	o.Detach = f.Detach
	switch f.Runner {
	case "local":
		o.Runner = runners.Local
	case "portable":
		if f.Endpoint == "" || (f.Image == "") == (f.WorkerCommand == "") {
			return errors.New("--runner portable needs --endpoint, and either --image or --worker-command")
		}
		portable := runners.Portable{Endpoint: f.Endpoint, Image: f.Image, Command: f.WorkerCommand}
		portable.Workers = cmp.Or(f.Workers, runners.DefaultWorkers)
		o.Runner = portable.Run
	case "dataflow":
		service.Project = cmp.Or(f.Project, file.Project)
		service.Region = cmp.Or(f.Region, file.Region)
		service.Image = cmp.Or(f.Image, file.Image)
		service.Workers = cmp.Or(f.Workers, file.Workers)
		service.Machine = cmp.Or(f.Machine, file.Machine)
		if f.Accelerator != "" && f.Accelerator != file.Accelerator {
			service.Accelerator, service.Machine = f.Accelerator, f.Machine // the file's machine is for its own
		}
		o.Device, err = service.Check(o.Out, o.Device)
	}
	o.Service = service
	return err
}
