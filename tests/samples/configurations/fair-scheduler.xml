<?xml version="1.0"?>
<allocations>
  <queue name="prod">
    <weight>2.5</weight>
    <minResources>2048 mb, 2 vcores</minResources>
    <maxResources>75% memory, 50% cpu</maxResources>
    <minSharePreemptionTimeout>30</minSharePreemptionTimeout>
    <queue name="night">
      <maxResources>memory-mb=4096, vcores=4</maxResources>
    </queue>
  </queue>
  <user name="zoë">
    <maxRunningApps>3</maxRunningApps>
  </user>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="default" queue="prod.night"/>
  </queuePlacementPolicy>
</allocations>
