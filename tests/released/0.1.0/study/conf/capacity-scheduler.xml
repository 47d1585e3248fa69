<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>prod,adhoc</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.capacity</name><value>60</value></property>
  <property><name>yarn.scheduler.capacity.root.adhoc.capacity</name><value>40</value></property>
  <property><name>yarn.scheduler.capacity.root.adhoc.user-limit-factor</name><value>3</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.maximum-am-resource-percent</name><value>0.5</value></property>
</configuration>
