package schemas

import "errors"

// Dataflow says where and on what a job runs there. None of it enters a key.
type Dataflow struct {
	// Project, Region and Image are required.
	Project string `yaml:"project,omitempty"`
	Region  string `yaml:"region,omitempty"`
	// Machine is the workers' type. `nvidia-l4` implies `g2-standard-8`, and `nvidia-tesla-t4` implies `n1-standard-8`.
	// Other accelerators need this key.
	Machine string `yaml:"machine,omitempty"`
	// Accelerator is a GPU for every worker. Another `--accelerator` also sets the file's `machine` aside.
	Accelerator string `yaml:"accelerator,omitempty"`
	Image       string `yaml:"image,omitempty"`
	// Workers is the most workers. Its default rises to `min_workers`.
	Workers int `yaml:"workers,omitempty" min:"1" max:"1000"`
	// MinWorkers is the fewest workers, which is one by default.
	MinWorkers int `yaml:"min_workers,omitempty" min:"1" max:"1000"`
	// DiskGB is each worker's disk, which holds the image and the models.
	DiskGB int `yaml:"disk_gb,omitempty" min:"30"`
	// ServiceAccount is the workers' identity, which by default is Compute Engine's.
	ServiceAccount string `yaml:"service_account,omitempty"`
	// Subnetwork is written as `regions/REGION/subnetworks/NAME`.
	Subnetwork string `yaml:"subnetwork,omitempty"`
	// PrivateIPs gives workers no public address. Their subnetwork then needs Private Google Access.
	PrivateIPs bool `yaml:"private_ips,omitempty"`
}

// Job is a job on Dataflow.
type Job struct {
	Project string `json:"project"`
	Region  string `json:"region"`
	Name    string `json:"name"`
	ID      string `json:"id"` // empty until the service has answered
}

// ErrJobMayExist marks the failure of a submission that the service may have taken all the same.
var ErrJobMayExist = errors.New("the job may have started, and the same command finds out")

// Link is the job's page in the console.
func (j Job) Link() string {
	return "https://console.cloud.google.com/dataflow/jobs/" + j.Region + "/" + j.ID + "?project=" + j.Project
}

// JobStatus is how a job is doing.
type JobStatus struct {
	State   string // in the service's word, such as "running"
	Ended   bool
	Problem error // why it ended, if not by finishing
	// Warnings are all of the service's so far. A job that cannot get a worker is "running" for up to an hour.
	Warnings []string
}
