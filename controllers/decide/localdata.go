package decide

import (
	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// localData returns what terminating the machine would destroy.
func (s *step) localData() []drain.Blocker {
	if !s.settings().Provider.Terminates() || s.lacks(NeedLocalData, s.view.LocalData == nil) {
		return nil
	}
	return s.noteLocalData(*s.view.LocalData)
}

// noteLocalData records the blockers' volumes, so that stopping their pods does not end the wait.
func (s *step) noteLocalData(blockers []drain.Blocker) []drain.Blocker {
	if v1alpha1.ReadSwitch(s.view.Node.Annotations, v1alpha1.AnnotationDiscardLocalData) == v1alpha1.Unreadable {
		s.unreadable(v1alpha1.AnnotationDiscardLocalData, "is ignored")
	}
	if removal := s.state.Removal; removal != nil {
		removal.LocalVolumes = drain.WithVolumesOf(removal.LocalVolumes, blockers)
	}
	return blockers
}
