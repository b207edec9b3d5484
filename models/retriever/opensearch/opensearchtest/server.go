package opensearchtest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"reask/internal/store"
)

const (
	startTimeout = 5 * time.Minute
	nobody       = 65534 // the user and the group
)

// The system picks free ports, which the server writes into its folder of logs.
const configuration = `discovery.type: single-node
network.host: 127.0.0.1
http.port: 0
transport.port: 0
node.portsfile: true
cluster.routing.allocation.disk.threshold_enabled: false
path.data: %[1]s/data
path.logs: %[1]s/logs
`

// These replace the package's options, which write logs into the installation.
const javaOptions = `-Xms384m
-Xmx384m
-XX:+UseSerialGC
-XX:TieredStopAtLevel=1
-XX:-UsePerfData
-Djava.io.tmpdir=${OPENSEARCH_TMPDIR}
-javaagent:agent/opensearch-agent.jar
`

// Server is one node without security, which only this machine can reach.
type Server struct {
	URL string // such as http://127.0.0.1:43210

	command *exec.Cmd
	ended   chan struct{}
}

// Start installs OpenSearch from conda-forge if need be, and runs it with no index until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	prefix := install(t)
	dir, err := os.MkdirTemp("", "reask-opensearch-") //nolint:usetesting // another user cannot enter t.TempDir
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	work := filepath.Join(dir, "work")
	configure(t, prefix, work)

	process := &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() == 0 { // as in most containers. OpenSearch asks for a user without privileges.
		process.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		prefix = shareWithNobody(t, prefix, dir, work)
	}
	log, err := os.Create(filepath.Join(dir, "output"))
	must(t, err)
	defer log.Close()
	command := exec.Command(filepath.Join(prefix, homeFolder, "bin", "opensearch"))
	command.Dir, command.SysProcAttr, command.Stdout, command.Stderr = work, process, log, log
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"OPENSEARCH_JAVA_HOME=" + filepath.Join(prefix, javaFolder),
		"OPENSEARCH_PATH_CONF=" + filepath.Join(work, "config"),
		"OPENSEARCH_TMPDIR=" + filepath.Join(work, "tmp"),
	}
	must(t, command.Start())
	s := &Server{command: command, ended: make(chan struct{})}
	go func() {
		_ = command.Wait() // it ends by being killed
		close(s.ended)
	}()
	t.Cleanup(s.Stop)

	if !s.await(filepath.Join(work, "logs", "http.ports")) {
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("OpenSearch did not start:\n%s", output[max(0, len(output)-4000):])
	}
	s.Request(t, http.MethodGet, "_cluster/health?wait_for_status=green&timeout=60s", "")
	return s
}

func configure(t testing.TB, prefix, work string) {
	const logging = "log4j2.properties"
	config := filepath.Join(work, "config")
	must(t, store.Copy(filepath.Join(prefix, homeFolder, "config", logging), filepath.Join(config, logging)))
	must(t, store.WriteBytes(filepath.Join(config, "opensearch.yml"), fmt.Appendf(nil, configuration, work)))
	must(t, store.WriteBytes(filepath.Join(config, "jvm.options"), []byte(javaOptions)))
	must(t, os.Mkdir(filepath.Join(work, "tmp"), 0o777))
}

// shareWithNobody gives that user the working folder, and a copy of the installation, since root's cache is private.
func shareWithNobody(t testing.TB, prefix, dir, work string) (copied string) {
	copied = filepath.Join(dir, "installation")
	if exec.CommandContext(t.Context(), "cp", "-al", prefix, copied).Run() != nil { // links need one file system
		must(t, os.RemoveAll(copied))
		run(t, "cp", "-a", prefix, copied)
	}
	run(t, "chown", "-R", fmt.Sprintf("%d:%d", nobody, nobody), work)
	must(t, os.Chmod(dir, 0o755))
	return copied
}

// await reports whether the server came to listen, and takes its URL from the file that it then writes.
func (s *Server) await(ports string) bool {
	deadline := time.After(startTimeout)
	for {
		if content, err := os.ReadFile(ports); err == nil { // it is moved into place whole
			address, _, _ := strings.Cut(string(content), "\n")
			s.URL = "http://" + address
			return true
		}
		select {
		case <-s.ended:
			return false
		case <-deadline:
			return false
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop ends the server at once. It does nothing to one that has ended.
func (s *Server) Stop() {
	select {
	case <-s.ended:
	default:
		_ = syscall.Kill(-s.command.Process.Pid, syscall.SIGKILL) // its own group, with what its script started
		<-s.ended
	}
}
