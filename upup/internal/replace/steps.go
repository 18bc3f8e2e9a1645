package replace

import "slices"

// Planned is a step, and the member that it concerns as that will be when its turn comes.
type Planned struct {
	Step
	Member Member
}

// Steps returns all steps that a state leads to if each succeeds and nothing else changes.
func Steps(s State) ([]Planned, error) {
	s.StandIns = slices.Clone(s.StandIns)
	if s.Current != nil {
		current := *s.Current
		s.Current = &current
	}
	var steps []Planned
	for {
		step, err := Next(s)
		if err != nil || step.Verb == Done {
			return steps, err
		}
		planned := Planned{Step: step}
		if member := s.Member(step.Name); member != nil {
			planned.Member = *member
		}
		steps = append(steps, planned)
		s.imagine(step)
	}
}

// Member returns the resource or the stand-in of that name, or nil.
func (s *State) Member(name string) *Member {
	if name == s.Name {
		return s.Current
	}
	if i := slices.IndexFunc(s.StandIns, func(m Member) bool { return m.Name == name }); i >= 0 {
		return &s.StandIns[i]
	}
	return nil
}

// imagine changes the state as a step would.
func (s *State) imagine(step Step) {
	member := s.Member(step.Name)
	switch step.Verb {
	case Raise:
		s.StandIns, s.Raised = append(s.StandIns, newMember(step, s.Current.Zones)), step.Name
	case Create:
		zones := 0
		for _, standIn := range s.StandIns {
			zones = max(zones, standIn.Zones)
		}
		successor := newMember(step, zones)
		s.Current, s.Created, s.Outdated, s.Changed = &successor, true, false, false
	case Update:
		s.Changed = false
	case CatchUp:
		member.Behind = false
	case Grow:
		member.Nodes, member.Largest = step.Size*member.Zones, step.Size
	case Join:
		member.Joined = append(slices.Clip(member.Joined), step.TargetPool)
		member.TargetPools = append(slices.Clip(member.TargetPools), step.TargetPool)
	case Drain:
		member.Drains = true
	case Delete:
		if step.Name == s.Name {
			s.Current = nil
		}
		s.StandIns = slices.DeleteFunc(s.StandIns, func(m Member) bool { return m.Name == step.Name })
	}
}

func newMember(step Step, zones int) Member {
	return Member{Name: step.Name, Nodes: step.Size * zones, Zones: zones, Largest: step.Size}
}
