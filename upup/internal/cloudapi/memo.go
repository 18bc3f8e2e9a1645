package cloudapi

import "sync"

// memo runs one function for each key, and gives its result to all who ask.
type memo[T any] struct {
	mu    sync.Mutex
	calls map[string]func() (T, error)
}

func (m *memo[T]) get(key string, load func() (T, error)) (T, error) {
	m.mu.Lock()
	call := m.calls[key]
	if call == nil {
		if m.calls == nil {
			m.calls = map[string]func() (T, error){}
		}
		call = sync.OnceValues(load)
		m.calls[key] = call
	}
	m.mu.Unlock()
	return call()
}

func (m *memo[T]) forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.calls, key)
}
