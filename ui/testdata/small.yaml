# Two sub-clusters whose work never ends, so that their frames hold still.
version: 1
seed: 1
warm_up: 20s
users:
  alice: [eng]
sub_clusters:
  - id: east
    labels: {gpu: exclusive, ssd: shared}
    nodes:
      - {hosts: "e[1-4]", rack: /r1, memory: 16g, vcores: 16}
      - {hosts: "e[5-6]", rack: /r2, memory: 16g, vcores: 16, label: gpu}
    faults:
      - {hosts: e4, report: disks are full}
    reservations:
      - {name: nightly, user: bob, queue: root.sla, at: "00:00", for: 4h, containers: 2, memory: 4g, vcores: 1}
    allocations: &allocations |
      <allocations>
        <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
        <queue name="prod"><weight>3</weight><queue name="etl"/><queue name="web"/></queue>
        <queue name="adhoc"/>
        <queue name="sla"><reservation/></queue>
      </allocations>
  - id: west
    nodes:
      - {hosts: "w[1-3]", rack: /r1, memory: 16g, vcores: 16}
    allocations: *allocations
routing:
  "*": {east: 1, west: 1}
  root.prod.etl: {east: 3, west: 1}
workload:
  - {names: [notebook], type: SPARK, user: alice, queue: root.adhoc, on: east, containers: 7, memory: 4g, vcores: 1}
  - {names: [load-orders], type: SPARK, user: alice, queue: root.prod.etl, on: west, containers: 3, memory: 4g, vcores: 1}
