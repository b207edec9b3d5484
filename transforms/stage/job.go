package stage

import (
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"reask/internal/artifact"
	"reask/schemas"
)

// Site is where a run happens. None of it enters a key.
type Site struct {
	Root    artifact.Root
	Board   artifact.Board
	Device  string
	Access  map[string]schemas.Access // to endpoints, by their names
	Fresh   bool                      // the stages of a round take only the replies that were received in it
	Regrade bool                      // so do the stages in which a judge grades passages

	Shards          int // that a stage's blocks are dealt into; 0 leaves it to the device
	CheckpointEvery time.Duration
}

// Output is a finished stage. It is the one element of that stage's PCollection.
type Output struct {
	Key   string
	Dir   string
	Files []string // within Dir, in order
}

// Job is stages as Beam transforms. It is made apart from the Graph, because only the
// keys tell which stages are done, and a job leaves those out.
type Job struct {
	scope   beam.Scope
	site    Site
	outputs map[string]beam.PCollection // by key
}

// NewJob applies a transform for each of the stages, parents first. Parents that are not among them must be done.
func NewJob(s beam.Scope, site Site, stages []schemas.Stage) *Job {
	job := &Job{scope: s, site: site, outputs: map[string]beam.PCollection{}}
	for _, stage := range stages {
		job.outputs[stage.Key] = job.apply(stage)
	}
	return job
}

// Pipeline is a new pipeline that holds just such a job.
func Pipeline(site Site, stages []schemas.Stage) *beam.Pipeline {
	pipeline, root := beam.NewPipelineWithRoot()
	NewJob(root, site, stages)
	return pipeline
}

// Collection is the stage's PCollection<Output> in a job, to which any Beam transform can be chained.
func (r Ref) Collection(job *Job) beam.PCollection { return job.output(r.Key()) }

func (j *Job) output(key string) beam.PCollection {
	if _, found := j.outputs[key]; !found {
		s := j.scope.Scope("done:" + key)
		done := schemas.Stage{Name: key, Key: key}
		j.outputs[key] = beam.ParDo(s, &readFn{Assignment{j.site, done}}, beam.Impulse(s))
	}
	return j.outputs[key]
}

// apply takes the PCollection<Output> of each parent to that of the stage.
//
//	parents → list shards → Reshuffle → run each → gather → Reshuffle → commit
func (j *Job) apply(stage schemas.Stage) beam.PCollection {
	s := j.scope.Scope(strings.ReplaceAll(stage.Name, "/", ":")) // Beam drops all before a slash
	inputs := []beam.PCollection{beam.Create(s, Output{})}       // a Flatten needs at least one
	for _, key := range Parents(stage) {
		inputs = append(inputs, j.output(key))
	}
	assigned := Assignment{j.site, stage}
	// Side inputs make a step wait for a whole collection, and keep Beam from
	// fusing two stages into one unit of retry.
	parents := beam.SideInput{Input: beam.Flatten(s, inputs...)}
	shards := beam.ParDo(s, &listFn{assigned}, beam.Impulse(s), parents)
	done := beam.ParDo(s, &runFn{assigned}, beam.Reshuffle(s, shards))
	// Prism keeps a core spinning while a step with a side input runs, and committing a model takes a while.
	whole := beam.ParDo(s, &gatherFn{}, beam.Impulse(s), beam.SideInput{Input: done})
	return beam.ParDo(s, &commitFn{assigned}, beam.Reshuffle(s, whole))
}
