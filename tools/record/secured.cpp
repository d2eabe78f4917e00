// A Fast DDS 2 participant with DDS Security and no endpoints. It prints how many peers it has authorised.
//     secured SECONDS FOLDER    (FOLDER holds the files that are named below)
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/domain/DomainParticipantListener.hpp>

#include <atomic>
#include <iostream>
#include <thread>

using namespace eprosima::fastdds::dds;
using eprosima::fastrtps::rtps::ParticipantAuthenticationInfo;

struct Counter : DomainParticipantListener {
    std::atomic<int> authorised{0};
    void onParticipantAuthentication(DomainParticipant*, ParticipantAuthenticationInfo&& info) override {
        authorised += info.status == ParticipantAuthenticationInfo::AUTHORIZED_PARTICIPANT;
    }
};

int main(int, char** argv) {
    const std::string folder = std::string("file://") + argv[2] + "/";
    DomainParticipantQos qos;
    auto& properties = qos.properties().properties();
    properties.emplace_back("dds.sec.auth.plugin", "builtin.PKI-DH");
    properties.emplace_back("dds.sec.auth.builtin.PKI-DH.identity_ca", folder + "ca.pem");
    properties.emplace_back("dds.sec.auth.builtin.PKI-DH.identity_certificate", folder + "cert.pem");
    properties.emplace_back("dds.sec.auth.builtin.PKI-DH.private_key", folder + "key.pem");
    properties.emplace_back("dds.sec.access.plugin", "builtin.Access-Permissions");
    properties.emplace_back("dds.sec.access.builtin.Access-Permissions.permissions_ca", folder + "signer.pem");
    properties.emplace_back("dds.sec.access.builtin.Access-Permissions.governance", folder + "governance.p7s");
    properties.emplace_back("dds.sec.access.builtin.Access-Permissions.permissions", folder + "permissions.p7s");
    properties.emplace_back("dds.sec.crypto.plugin", "builtin.AES-GCM-GMAC");
    Counter counter;
    if (!DomainParticipantFactory::get_instance()->create_participant(0, qos, &counter)) {
        return 1;
    }
    std::this_thread::sleep_for(std::chrono::seconds(std::stoi(argv[1])));
    std::cout << "authorised " << counter.authorised << " peers" << std::endl;
    std::_Exit(0);
}
