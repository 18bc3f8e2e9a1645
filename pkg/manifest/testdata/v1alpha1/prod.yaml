# A fixture of the format gkeup/v1alpha1. Never regenerate or edit it: users have such files.
apiVersion: gkeup/v1alpha1
kind: Cluster
extends: defaults.yaml
x-scaling: &scaling {enabled: yes, minNodeCount: 0, maxNodeCount: 5}
metadata:
  name: prod
  labels: {env: prod}
spec:
  location: us-central1-a
  manager: platform
  kubernetesVersion: 1.30
  deletionProtection: true
  cluster:
    description: null
    resourceLabels: {old: null, cost: 010}
    exclusive: [masterAuthorizedNetworksConfig.cidrBlocks]
    defaultMaxPodsConstraint: {maxPodsPerNode: 64}
  nodePools:
    - name: general
      autoscaling: {<<: *scaling, maxNodeCount: 9}
      config: {machineType: e2-standard-4, tags: [web], labels: {spot: no}}
    - name: batch
      nodeCount: 2
      exclusive: [config.taints]
      config: {taints: [{key: team, value: ml, effect: NO_SCHEDULE}]}
  subnetworks: [{name: nodes, project: host-project, lifecycle: ExistsAndValidates}]
  networks: [{name: prod, autoCreateSubnetworks: false}]
  routers: [{name: prod, region: us-east1, nats: [{name: egress}]}]
  firewalls: [{name: web, allowed: [{IPProtocol: tcp, ports: [80]}]}]
  addresses: [{name: web, region: global}]
  httpHealthChecks: [{name: web, port: 30080}]
  targetPools: [{name: web, healthChecks: [web], nodePools: [general]}]
  forwardingRules: [{name: web, IPAddress: web, target: web, portRange: 30080}]
  serviceAccounts: [{name: prod-nodes, roles: [roles/logging.logWriter]}]
