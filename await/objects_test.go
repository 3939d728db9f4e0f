package await_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/await"
)

// reply answers one request: a list, or a watch that delivers its events and drops.
type reply struct {
	version string
	items   []*corev1.Node
	events  []watch.Event
	err     error
	// delay is how long a watch request takes, and lasts is how long the watch then stays open.
	delay, lasts time.Duration
}

// server gives its replies in order, and then a watch that stays quiet.
type server struct {
	client.WithWatch
	replies  []reply
	requests []string
	watches  []*watch.RaceFreeFakeWatcher
}

func (s *server) next(request string) (r reply, ok bool) {
	s.requests = append(s.requests, request)
	if ok = len(s.replies) > 0; ok {
		r, s.replies = s.replies[0], s.replies[1:]
	}
	return r, ok
}

func (s *server) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	r, _ := s.next("list")
	list, _ := into.(*corev1.NodeList)
	list.ResourceVersion = r.version
	for _, item := range r.items {
		list.Items = append(list.Items, *item)
	}
	return r.err
}

func (s *server) Watch(_ context.Context, _ client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	r, drops := s.next("watch@" + new(client.ListOptions).ApplyOptions(options).AsListOptions().ResourceVersion)
	time.Sleep(r.delay)
	if r.err != nil {
		return nil, r.err
	}
	w := watch.NewRaceFreeFake()
	s.watches = append(s.watches, w)
	for _, e := range r.events {
		w.Action(e.Type, e.Object)
	}
	if r.lasts > 0 {
		time.AfterFunc(r.lasts, w.Stop)
	} else if drops {
		w.Stop()
	}
	return w, nil
}

func TestObjectsMissesNothing(t *testing.T) {
	listed := reply{version: "5", items: []*corev1.Node{node("a", "3", "")}}
	delivers := func(kind watch.EventType, uid types.UID, version string) reply {
		return reply{events: []watch.Event{{Type: kind, Object: node(uid, version, "")}}}
	}
	expired := apierrors.NewResourceExpired("too old")
	expires := reply{events: []watch.Event{{Type: watch.Error, Object: &expired.ErrStatus}}}
	down := reply{err: errors.New("connection refused")}
	reused := reply{version: "9", items: []*corev1.Node{node("b", "8", "")}}

	for name, tc := range map[string]struct {
		replies          []reply
		requests, events string
	}{
		"a deletion between the list and the watch": {
			[]reply{listed, delivers(watch.Deleted, "a", "6")},
			"list watch@5 watch@6", "Changed:a@3 Synced Gone:a@6",
		},
		"a dropped watch resumes, through an outage": {
			[]reply{listed, delivers(watch.Modified, "a", "6"), down, down, delivers(watch.Bookmark, "", "7")},
			"list watch@5 watch@6 watch@6 watch@6 watch@7", "Changed:a@3 Synced Changed:a@6",
		},
		"an expired watch repeats nothing": {
			[]reply{listed, expires, down, {version: "9", items: listed.items}},
			"list watch@5 list list watch@9", "Changed:a@3 Synced",
		},
		"a name is reused while the watch is expired": {
			[]reply{listed, {}, {err: expired}, reused},
			"list watch@5 watch@5 list watch@9", "Changed:a@3 Synced Gone:a@3 Changed:b@8",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{replies: tc.replies}
				var events []string
				never := func(state) (bool, error) { return false, nil }
				_, err := await.For(aMinute(t), await.Objects[*corev1.Node](s, &corev1.NodeList{}), never, func(e event) {
					if e.Type == await.Synced {
						events = append(events, string(e.Type))
					} else {
						events = append(events, fmt.Sprintf("%s:%s@%s", e.Type, e.Object.UID, e.Object.ResourceVersion))
					}
				})
				require.ErrorIs(t, err, context.DeadlineExceeded)
				require.Equal(t, tc.requests, strings.Join(s.requests, " "))
				require.Equal(t, tc.events, strings.Join(events, " "))
				for _, w := range s.watches {
					require.True(t, w.IsStopped())
				}
			})
		})
	}
}

func TestObjectsReportsARefusalAtTheStart(t *testing.T) {
	forbidden := apierrors.NewForbidden(corev1.Resource("nodes"), "", errors.New("no role"))
	for _, replies := range [][]reply{{{err: forbidden}}, {{version: "5"}, {err: forbidden}}} {
		_, err := await.Start(aMinute(t), await.Objects[*corev1.Node](&server{replies: replies}, &corev1.NodeList{}))
		require.ErrorIs(t, err, forbidden)
	}
}

func TestObjectsEndsOnALaterDenial(t *testing.T) {
	forbidden := reply{err: apierrors.NewForbidden(corev1.Resource("nodes"), "", errors.New("no role"))}
	unauthorized := reply{err: apierrors.NewUnauthorized("the token has expired")}
	slowlyForbidden := reply{err: forbidden.err, delay: 2 * time.Second}
	down, expired := reply{err: errors.New("connection refused")}, reply{err: apierrors.NewResourceExpired("too old")}
	inStream := reply{events: []watch.Event{{Type: watch.Error, Object: &apierrors.NewForbidden(corev1.Resource("nodes"), "", errors.New("no role")).ErrStatus}}}
	always := func(r reply) []reply { return slices.Repeat([]reply{r}, 100) }

	for name, tc := range map[string]struct {
		// replies follow a list and a watch that drops.
		replies []reply
		// want is nil if the wait goes on. Otherwise it ends within 5 seconds of after.
		want  error
		after time.Duration
	}{
		"a 403":                           {replies: []reply{forbidden}, want: forbidden.err},
		"a 403 on a new list":             {replies: []reply{expired, forbidden}, want: forbidden.err},
		"a 403 inside the watch":          {replies: []reply{inStream}, want: forbidden.err},
		"a 401 with new credentials too":  {replies: []reply{unauthorized, unauthorized}, want: unauthorized.err},
		"a 403 once the server is back":   {replies: []reply{down, forbidden, {}, forbidden}, want: forbidden.err},
		"a 403 long after a slow request": {replies: []reply{{delay: time.Second, lasts: 9 * time.Second}, forbidden}, want: forbidden.err, after: 10 * time.Second},
		"403s that outlast a restart":     {replies: append([]reply{down}, always(forbidden)...), want: forbidden.err, after: 30 * time.Second},
		"403s that are always slow":       {replies: always(slowlyForbidden), want: forbidden.err, after: 32 * time.Second},

		"a 401 that new credentials fix":       {replies: []reply{unauthorized, {}, unauthorized}},
		"a server that is starting":            {replies: []reply{down, unauthorized, unauthorized, forbidden, forbidden}},
		"a server that starts after long":      {replies: append(slices.Repeat([]reply{down}, 22), forbidden, forbidden)},
		"a restart hidden inside of a request": {replies: []reply{slowlyForbidden, forbidden}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, start := &server{replies: append([]reply{{version: "5"}, {}}, tc.replies...)}, time.Now()
				_, err := await.For(aMinute(t), await.Objects[*corev1.Node](s, &corev1.NodeList{}), func(state) (bool, error) { return false, nil })
				if tc.want == nil {
					require.ErrorIs(t, err, context.DeadlineExceeded)
					require.Empty(t, s.replies)
					return
				}
				require.Equal(t, tc.want, err)
				require.WithinRange(t, time.Now(), start.Add(tc.after), start.Add(tc.after+5*time.Second))
			})
		})
	}
}

// A long wait between watches could span a whole restart, and the 403 that follows would then look lasting.
func TestObjectsReconnectsAtOnceAfterAQuietWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		forbidden := apierrors.NewForbidden(corev1.Resource("nodes"), "", errors.New("no role"))
		quiet := slices.Repeat([]reply{{lasts: 5 * time.Second}}, 10)
		s, start := &server{replies: slices.Concat([]reply{{version: "5"}}, quiet, []reply{{err: forbidden}})}, time.Now()
		_, err := await.For(aMinute(t), await.Objects[*corev1.Node](s, &corev1.NodeList{}), func(state) (bool, error) { return false, nil })
		require.ErrorIs(t, err, forbidden)
		require.Less(t, time.Since(start), 51*time.Second)
	})
}
