<?xml version="1.0" encoding="UTF-8"?>
<!-- Makes Fast DDS send every sample over UDP, where a capture can see it. It adds no transport, so it does not widen
     ROS 2's localhost mode. That mode always adds shared memory, which goes unused if only UDP locators are announced. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <library_settings>
    <intraprocess_delivery>OFF</intraprocess_delivery>
  </library_settings>
  <profiles>
    <participant profile_name="rtpslens_participant" is_default_profile="true">
      <rtps>
        <defaultUnicastLocatorList>
          <locator><udpv4/></locator>
        </defaultUnicastLocatorList>
      </rtps>
    </participant>
    <data_writer profile_name="rtpslens_writer" is_default_profile="true">
      <qos><data_sharing><kind>OFF</kind></data_sharing></qos>
    </data_writer>
    <data_reader profile_name="rtpslens_reader" is_default_profile="true">
      <qos><data_sharing><kind>OFF</kind></data_sharing></qos>
    </data_reader>
  </profiles>
</dds>
