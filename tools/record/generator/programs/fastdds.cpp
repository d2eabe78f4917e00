// A Fast DDS 2 program for generated systems. common.py describes its arguments and its log.
// Its QoS comes from the XML profiles that are named after each topic.
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>
#include <unistd.h>

using namespace eprosima::fastdds::dds;
using namespace eprosima::fastrtps::rtps;
using std::string;

std::atomic<bool> running{true};

long now() { return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1); }
void pause_for(long milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }
void say(const string& line) { dprintf(1, "> %ld %s\n", now(), line.c_str()); }

string hex(const GUID_t& guid) {
    char text[33];
    for (int i = 0; i < 16; i++) {
        sprintf(text + 2 * i, "%02x", i < 12 ? guid.guidPrefix.value[i] : guid.entityId.value[i - 12]);
    }
    return text;
}

// One string, in little-endian CDR.
struct Text : TopicDataType {
    Text(const string& name, bool keyed) {
        setName(name.c_str());
        m_typeSize = 100000;
        m_isGetKeyDefined = keyed;
    }
    bool serialize(void* data, SerializedPayload_t* payload) override {
        auto& text = *static_cast<string*>(data);
        uint32_t head[2] = {0x0100, uint32_t(text.size() + 1)};
        if ((payload->length = 8 + head[1]) > payload->max_size) return false;
        payload->encapsulation = CDR_LE;
        memcpy(payload->data, head, 8);
        memcpy(payload->data + 8, text.c_str(), head[1]);
        return true;
    }
    bool deserialize(SerializedPayload_t* payload, void* data) override {
        if (payload->length < 9) return false;
        static_cast<string*>(data)->assign(reinterpret_cast<char*>(payload->data) + 8, payload->length - 9);
        return true;
    }
    std::function<uint32_t()> getSerializedSizeProvider(void* data) override {
        return [data] { return uint32_t(static_cast<string*>(data)->size() + 9); };
    }
    void* createData() override { return new string; }
    void deleteData(void* data) override { delete static_cast<string*>(data); }
    bool getKey(void*, InstanceHandle_t* handle, bool) override { return handle->value[0] = 1; }
};

struct Taker : DataReaderListener {
    string label;
    void on_data_available(DataReader* reader) override {
        string text;
        SampleInfo info;
        while (reader->take_next_sample(&text, &info) == ReturnCode_t::RETCODE_OK) {
            if (info.valid_data) say("took " + label + " " + text.substr(0, text.find(';')));
        }
    }
};

void write_samples(DataWriter* writer, string label, int rate, size_t size) {
    do {
        long began = now();
        string mark = "@" + label + "@" + std::to_string(began), text = mark + ";";
        text.resize(std::max(size, text.size()), 'x');
        if (writer->write(&text)) say("wrote " + label + " " + mark);
        if (rate) pause_for(began + 1000 / rate - now());
    } while (rate && running);
}

int main(int count, char** argv) {
    if (auto user = getenv("RUN_AS"); user && setuid(atoi(user))) return 1;
    say("loaded");
    getchar();
    auto factory = DomainParticipantFactory::get_instance();
    factory->load_profiles();
    auto participant = factory->create_participant(atoi(getenv("ROS_DOMAIN_ID")), PARTICIPANT_QOS_DEFAULT);
    if (!participant) return 1;
    std::vector<std::thread> threads;
    for (char** word = argv + 1; word < argv + count; word += 7) {
        string role = word[0], label = word[1], name = word[2], type = word[3], profile = "/" + label;
        int keyed = atoi(word[4]), rate = atoi(word[5]), size = atoi(word[6]);
        if (participant->find_type(type).empty()) TypeSupport(new Text(type, keyed)).register_type(participant);
        auto topic = participant->create_topic(name, type, TOPIC_QOS_DEFAULT);
        if (role == "writer") {
            auto writer = participant->create_publisher_with_profile(profile)->create_datawriter_with_profile(topic, profile);
            if (!writer) return 1;
            say("guid " + label + " " + hex(writer->guid()));
            threads.emplace_back(write_samples, writer, label, rate, size);
        } else {
            auto taker = new Taker;
            taker->label = label;
            auto subscriber = participant->create_subscriber_with_profile(profile, nullptr, StatusMask::none());
            auto reader = subscriber->create_datareader_with_profile(topic, profile, taker);
            if (!reader) return 1;
            say("guid " + label + " " + hex(reader->guid()));
        }
    }
    signal(SIGINT, [](int) { running = false; });
    say("ready");
    while (running) {
        long began = now();
        pause_for(200);
        if (now() - began > 500) say("stalled " + std::to_string(began + 200));
    }
    for (auto& thread : threads) thread.join();
    participant->delete_contained_entities();
    factory->delete_participant(participant);
    say("left");
}
