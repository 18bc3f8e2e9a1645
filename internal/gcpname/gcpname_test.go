package gcpname

import "testing"

func TestRegion(t *testing.T) {
	for location, want := range map[string]string{
		"us-central1": "us-central1", "us-central1-a": "us-central1", "us-central1-ai1a": "us-central1",
		"us-far-east1": "us-far-east1", "us-far-east1-b": "us-far-east1", "global": "global", "": "",
	} {
		if got := Region(location); got != want {
			t.Errorf("Region(%q) = %q, want %q", location, got, want)
		}
	}
}

func TestRelative(t *testing.T) {
	const id = "projects/p/global/networks/n"
	for link, want := range map[string]string{
		"https://www.googleapis.com/compute/v1/" + id: id, id: id, "n": "n", "projects/projects/global": "projects/projects/global",
	} {
		if got := Relative(link); got != want {
			t.Errorf("Relative(%q) = %q, want %q", link, got, want)
		}
	}
}
