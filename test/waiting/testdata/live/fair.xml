<allocations>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <queueMaxAMShareDefault>-1</queueMaxAMShareDefault>
  <queue name="open"/>
  <queue name="one"><maxRunningApps>1</maxRunningApps></queue>
  <queue name="org">
    <maxResources>6144 mb, 20 vcores</maxResources>
    <queue name="div">
      <queue name="a"><maxResources>16384 mb, 16 vcores</maxResources></queue>
      <queue name="b"/>
    </queue>
  </queue>
  <queue name="cpu"><maxResources>20480 mb, 3 vcores</maxResources></queue>
  <queue name="pct"><maxResources>4% memory, 50% cpu</maxResources></queue>
  <queue name="nest">
    <maxResources>4096 mb, 8 vcores</maxResources>
    <queue name="x"><maxResources>3072 mb, 8 vcores</maxResources></queue>
    <queue name="y"/>
  </queue>
  <queue name="masters"><maxAMShare>0.01</maxAMShare></queue>
  <queue name="masterless"><maxAMShare>0.0</maxAMShare></queue>
  <queue name="small"><maxResources>1024 mb, 4 vcores</maxResources><maxAMShare>0.5</maxAMShare></queue>
  <queue name="team">
    <maxRunningApps>2</maxRunningApps>
    <queue name="p"/>
    <queue name="q"/>
  </queue>
  <queue name="solo"><maxRunningApps>1</maxRunningApps><maxResources>2048 mb, 4 vcores</maxResources></queue>
  <queue name="paused"><maxRunningApps>0</maxRunningApps></queue>
  <queue name="legacy">
    <schedulingPolicy>fair</schedulingPolicy>
    <queue name="jobs"><schedulingPolicy>fair</schedulingPolicy><maxAMShare>0.5</maxAMShare></queue>
  </queue>
  <user name="lim"><maxRunningApps>1</maxRunningApps></user>
</allocations>
