package service

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"reask/internal/openai/openaitest"
	"reask/schemas"
)

// inMemory carries requests to a handler without a network, so that a test's clock can be a fake one.
type inMemory struct {
	http.Handler
	latency time.Duration // of a reply, on average; a refusal comes in a tenth of that
}

func (m inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, request)
	latency := m.latency/2 + rand.N(m.latency)
	if recorder.Code != http.StatusOK {
		latency /= 10
	}
	time.Sleep(latency)
	return recorder.Result(), nil
}

// timed returns how long a client with the default limits takes over some requests, by a fake clock.
func timed(t *testing.T, mock *openaitest.Server, handler http.Handler, count int) (took time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		client := open(t, mock.URL, LimitsOf(schemas.Requests{}), Cache{})
		client.transport = inMemory{handler, 100 * time.Millisecond}
		start := time.Now()
		_, err = Ask(t.Context(), client, numbered(count))
		took = time.Since(start)
	})
	return took, err
}

func TestARefillingLimitIsMetAtOver80Percent(t *testing.T) {
	const count = 400
	for _, perMinute := range []int{20, 120, 1200} {
		for _, burst := range []int{2, 20} {
			for _, unit := range []time.Duration{time.Millisecond, time.Second, 0} {
				t.Run(fmt.Sprint(perMinute, " a minute, bursts of ", burst, ", pauses in ", unit), func(t *testing.T) {
					mock := openaitest.NewServer(t, shout)
					mock.Imitate(openaitest.Ways{Limit: openaitest.NewLimit(float64(perMinute), burst, unit)})
					took, err := timed(t, mock, mock, count)
					must(t, err)
					share := float64(count-burst) / took.Minutes() / float64(perMinute)
					refused := len(mock.Received()) - count
					t.Logf("%.0f%% of the limit, with %d requests refused", 100*share, refused)
					if share < 0.8 || refused > count/3 {
						t.Fail()
					}
				})
			}
		}
	}
}

// Azure counts requests in windows, and a 429 lasts until the next one.
func TestALimitByTheMinuteIsOutlasted(t *testing.T) {
	const count, perMinute = 400, 100
	mock := openaitest.NewServer(t, shout)
	admitted := make(chan map[time.Time]int, 1)
	admitted <- map[time.Time]int{}
	took, err := timed(t, mock, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		windows, window := <-admitted, time.Now().Truncate(time.Minute)
		defer func() { admitted <- windows }()
		if windows[window]++; windows[window] > perMinute {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		mock.ServeHTTP(w, r)
	}), count)
	must(t, err)
	if took > (count/perMinute+1)*time.Minute {
		t.Errorf("%d requests took %v", count, took)
	}
}

func TestALimitThatLetsNothingThroughAnyMoreEndsTheRun(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	mock.Script(openaitest.None, openaitest.None)
	mock.FaultBy(func(openaitest.Request) openaitest.Fault { return openaitest.RateLimited })
	took, err := timed(t, mock, mock, 50)
	wantError(t, err, "lets no request through")
	if took < patience || took > time.Hour || len(mock.Received()) > 250 {
		t.Errorf("it gave up after %v and %d requests", took, len(mock.Received()))
	}
}
