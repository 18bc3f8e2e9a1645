package simulation

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gkeup/gkeup/pkg/tree"
)

// Outsiders read and write in one step, so they never undo anyone's change. They give up when refused.

const (
	outsideUser       = "user:someone@example.com"
	outsidePrefix     = "theirs"
	outsideCluster    = zonePath + "/clusters/theirs"
	outsideTargetPool = regionPath + "/targetPools/theirs"
)

// outside sends an outsider's write, and reports whether it was accepted.
func (w *world) outside(method, target string, body tree.Tree) bool {
	var data []byte
	if body != nil {
		data = encode(body)
	}
	return w.send(outsideCall(method, urlOf(target), data)).ok()
}

func (w *world) read(id string) (live tree.Tree) {
	w.get(id, &live)
	return live
}

// buildSurroundings creates what is there before any manager.
func (w *world) buildSurroundings() {
	w.objects[projectPath] = &object{id: projectPath}
	if w.has(outsideEdits) && (w.has(replacements) || w.has(renames)) {
		w.outside(http.MethodPost, path.Dir(outsideTargetPool), tree.Tree{"name": path.Base(outsideTargetPool)})
	}
	if !w.has(ownNetwork) {
		w.outside(http.MethodPost, path.Dir(networkID), tree.Tree{"name": "net", "autoCreateSubnetworks": false})
		time.Sleep(w.operationTime)
		w.outside(http.MethodPost, path.Dir(subnetworkID), tree.Tree{"name": "sub", "network": networkID, "ipCidrRange": "10.0.0.0/20"})
	}
	time.Sleep(w.operationTime)
	w.finishOperations()
	w.events = w.events[:1]
}

// anyObject returns one of the resources that the seed is about, or nil.
func (w *world) anyObject() *object {
	objects := w.all(func(o *object) bool {
		return o.creator != nil && (!inCluster(o.id) || o.kind() == nodePools && w.aboutPools() || w.has(ownNetwork) || w.has(balancers))
	})
	if len(objects) == 0 {
		return nil
	}
	return pick(w.random, objects...)
}

// meddle does to a resource one of the things that the seed allows.
func (w *world) meddle(o *object) {
	if o == nil || o.going {
		return
	}
	var acts []func(*object)
	if w.has(outsideEdits) && !o.isStandIn() {
		acts = append(acts, w.addEntry, w.addEntry)
	}
	if w.has(outsideUsers) && !inCluster(o.id) {
		acts = append(acts, w.startUsing)
	}
	if w.has(autoscaler) && o.autoscaled && o.healthy() {
		acts = append(acts, w.resize, w.resize)
	}
	if w.has(failures) && o.kind() == nodePools && o.healthy() {
		acts = append(acts, w.breakPool)
	}
	if w.has(takenNames) && (o.kind() == firewalls || o.kind() == topics) {
		acts = append(acts, w.remake)
	}
	if len(acts) > 0 {
		pick(w.random, acts...)(o)
	}
}

func (w *world) addEntry(o *object) {
	w.serial++
	name := fmt.Sprintf("%s%d", outsidePrefix, w.serial)
	if o.kind() == serviceAccounts {
		w.grantRole(pick(w.random, o, w.objects[projectPath]), "roles/"+name)
		return
	}
	if o.kind() == topics {
		w.labelTopic(o, name)
		return
	}
	var key string
	before := len(w.pending)
	switch live := w.read(o.id); o.kind() {
	case nodePools:
		key = w.addToPool(o, live, name)
	case clusters:
		key = labelEntry + name
		tree.Set(live, "yes", "resourceLabels", name)
		w.outside(http.MethodPost, o.id+":setResourceLabels", part(live, "resourceLabels", "labelFingerprint"))
	default:
		key = w.addToCompute(o, live, name)
	}
	if len(w.pending) > before {
		w.pending[len(w.pending)-1].adds = key
	}
}

func part(whole tree.Tree, fields ...string) tree.Tree {
	chosen := tree.Tree{}
	for _, field := range fields {
		chosen[field] = whole[field]
	}
	return chosen
}

func extended(live tree.Tree, field string, element any) []any {
	return append(tree.As[[]any](live, field), element)
}

func (w *world) addToPool(o *object, live tree.Tree, name string) (key string) {
	config, body := tree.As[tree.Tree](live, "config"), part(live, "etag")
	switch choice := w.random.IntN(4); {
	case choice == 0 && w.objects[outsideTargetPool] != nil && !slices.Contains(o.partlyIn, outsideTargetPool):
		for _, id := range o.groups {
			group := w.read(id)
			group["targetPools"] = extended(group, "targetPools", outsideTargetPool)
			w.outside(http.MethodPost, id+"/setTargetPools", part(group, "targetPools", "fingerprint"))
		}
		return memberEntry + outsideTargetPool
	case choice == 1:
		key = tagEntry + name
		tree.Set(body, extended(config, "tags", name), "tags", "tags")
	case choice == 2:
		key = taintEntry + name
		tree.Set(body, extended(config, "taints", tree.Tree{"key": name, "value": "yes", "effect": "NO_SCHEDULE"}), "taints", "taints")
	default:
		key = labelEntry + name
		tree.Set(config, "yes", "labels", name)
		body["labels"] = part(config, "labels")
	}
	w.outside(http.MethodPut, o.id, body)
	return key
}

func (w *world) addToCompute(o *object, live tree.Tree, name string) (key string) {
	block := fmt.Sprintf("172.20.%d.0/24", w.serial)
	switch o.kind() {
	case routers:
		w.outside(http.MethodPatch, o.id, tree.Tree{"nats": extended(live, "nats", natNamed(name))})
		return natEntry + name
	case subnetworks:
		live["secondaryIpRanges"] = extended(live, "secondaryIpRanges", tree.Tree{"rangeName": name, "ipCidrRange": block})
		w.outside(http.MethodPatch, o.id, part(live, "secondaryIpRanges", "fingerprint"))
		return rangeEntry + name
	case targetPools:
		w.outside(http.MethodPost, o.id+"/addInstance", tree.Tree{"instances": tree.ListOf(tree.Tree{"instance": instanceNamed(name)})})
		return instanceEntry + name
	case addresses, forwardingRules:
		tree.Set(live, "yes", "labels", name)
		w.outside(http.MethodPost, o.id+"/setLabels", part(live, "labels", "labelFingerprint"))
		return labelEntry + name
	case healthChecks:
		w.outside(http.MethodPatch, o.id, tree.Tree{"description": outsidePrefix})
		return descriptionEntry + outsidePrefix
	case firewalls:
		if w.random.chance(50) {
			w.outside(http.MethodPatch, o.id, tree.Tree{"sourceRanges": extended(live, "sourceRanges", block)})
			return sourceEntry + block
		}
		w.outside(http.MethodPatch, o.id, tree.Tree{"targetTags": extended(live, "targetTags", name)})
		return tagEntry + name
	}
	return ""
}

func (w *world) labelTopic(o *object, name string) {
	live := w.read(o.id)
	tree.Set(live, "yes", "labels", name)
	if w.outside(http.MethodPatch, o.id, tree.Tree{"topic": part(live, "labels"), "updateMask": "labels"}) {
		w.entries = append(w.entries, &entry{id: o.id, key: labelEntry + name, since: time.Now()})
	}
}

// grantRole gives a role to an account or, for the project, to a person.
func (w *world) grantRole(o *object, role string) {
	member := outsideUser
	if o.id != projectPath {
		member = "serviceAccount:" + path.Base(o.id)
	}
	var live tree.Tree
	w.readPolicy(&live)
	live["bindings"] = extended(live, "bindings", tree.Tree{"role": role, "members": tree.ListOf(member)})
	if w.outside(http.MethodPost, projectPath+":setIamPolicy", tree.Tree{"policy": live}) {
		w.entries = append(w.entries, &entry{id: o.id, key: roleEntry + role, since: time.Now()})
	}
}

// startUsing makes something of an outsider's depend on a resource.
func (w *world) startUsing(o *object) {
	w.serial++
	name := fmt.Sprintf("%s%d", outsidePrefix, w.serial)
	nodes := tree.Tree{"name": name, "initialNodeCount": 1}
	cluster := tree.Tree{"name": path.Base(outsideCluster), "network": "net", "subnetwork": "sub", "nodePools": tree.ListOf(nodes)}
	switch o.kind() {
	case networks:
		w.createRule(name)
		return
	case targetPools:
		w.outside(http.MethodPost, regionPath+"/forwardingRules", tree.Tree{"name": name, "target": o.id})
		return
	case serviceAccounts:
		tree.Set(nodes, path.Base(o.id), "config", "serviceAccount")
	case topics:
		tree.Set(cluster, tree.Tree{"enabled": true, "topic": o.id}, "notificationConfig", "pubsub")
	case routers, subnetworks:
		tree.Set(nodes, true, "networkConfig", "enablePrivateNodes")
	default:
		return
	}
	if w.objects[outsideCluster] != nil {
		w.outside(http.MethodPost, outsideCluster+"/nodePools", tree.Tree{"nodePool": nodes})
		return
	}
	w.outside(http.MethodPost, zonePath+"/clusters", tree.Tree{"cluster": cluster})
}

// takeName creates a pool, a firewall rule, a topic or an account under a name that a manager uses.
func (w *world) takeName(id string) {
	name := strings.TrimSuffix(path.Base(id), accountDomain)
	switch kindOf(id) {
	case nodePools:
		nodes := tree.Tree{"name": name, "initialNodeCount": 2, "config": tree.Tree{"spot": w.random.chance(50)}}
		w.outside(http.MethodPost, path.Dir(id), tree.Tree{"nodePool": nodes})
	case firewalls:
		w.createRule(name)
	case topics:
		w.outside(http.MethodPut, id, tree.Tree{})
	case serviceAccounts:
		w.outside(http.MethodPost, path.Dir(id), tree.Tree{"accountId": name})
	}
}

func (w *world) createRule(name string) {
	rule := tree.Tree{"name": name, "network": networkID, "allowed": tree.ListOf(tree.Tree{"IPProtocol": "tcp"})}
	w.outside(http.MethodPost, globalPath+"/firewalls", rule)
}

// remake deletes a firewall rule or a topic, and creates another of its name.
func (w *world) remake(o *object) {
	if w.outside(http.MethodDelete, o.id, nil) {
		w.dropEntries(o.id)
		w.later(w.operationTime, func() { w.takeName(o.id) })
	}
}

// resize plays the autoscaler in one zone.
func (w *world) resize(o *object) {
	id, nodes := pick(w.random, o.groups...), 1+w.random.IntN(9)
	var group liveGroup
	w.get(id, &group)
	if w.outside(http.MethodPost, fmt.Sprintf("%s/resize?size=%d", id, nodes), nil) && nodes < group.TargetSize {
		o.shrunk = true
		if v := w.vacancies[o.role]; v != nil {
			v.nodes = 0
		}
	}
}

func (w *world) breakPool(o *object) {
	if w.stage(o.id+":fail", tree.Tree{"message": "Its nodes do not start."}) {
		w.log("%s fails", o.id)
		o.status, o.failed = "ERROR", time.Now()
	}
}

// withdraw removes what of the outsiders' could keep a manager's resource alive.
func (w *world) withdraw() {
	theirs := func(name string) bool { return strings.HasPrefix(path.Base(name), outsidePrefix) }
	w.entries = slices.DeleteFunc(w.entries, func(e *entry) bool { return e.author == nil })
	for _, o := range w.all(func(o *object) bool { return w.holdsForeign(o) || theirs(o.id) }) {
		switch {
		case o.id == outsideTargetPool, o.kind() == nodePools:
		case theirs(o.id):
			w.outside(http.MethodDelete, o.id, nil)
		case o.kind() == routers:
			kept := slices.DeleteFunc(tree.List[tree.Tree](w.read(o.id), "nats"), func(nat tree.Tree) bool {
				return theirs(tree.As[string](nat, "name"))
			})
			w.outside(http.MethodPatch, o.id, tree.Tree{"nats": append([]any{}, tree.ListOf(kept...)...)})
		}
	}
}
