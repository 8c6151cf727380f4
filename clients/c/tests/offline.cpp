// Tests with no server: bad arguments, and a socket that delivers prepared bytes.
#include <cmath>
#include <string>

#include "expect.hpp"

namespace {

WaystrideOptions options_for(WaystrideSocket socket) {
  auto options = WAYSTRIDE_INIT(WaystrideOptions);
  options.address = "nowhere";
  options.socket = socket;
  return options;
}

// A client that has asked for connection 1, and sent its Hello.
WaystrideClient* joining(WaystrideSocket socket) {
  const auto options = options_for(socket);
  WaystrideClient* client = nullptr;
  auto action = WAYSTRIDE_INIT(WaystrideAction);
  OK(waystride_create(&options, &client));
  OK(waystride_next_action(client, &action));
  EXPECT(action.kind == WAYSTRIDE_ACTION_KIND_CONNECT && action.connection == 1);
  EXPECT(contains(action.address, "nowhere"));
  OK(waystride_next_action(client, &action));
  EXPECT(action.kind == WAYSTRIDE_ACTION_KIND_SEND);
  // Two bytes each for the envelope, the version and `compact`. A stream adds four for the length.
  EXPECT(action.bytes.size == (socket == WAYSTRIDE_SOCKET_STREAM ? 10u : 6u));
  NOTHING(waystride_next_action(client, &action));
  return client;
}

void bad_options_are_refused() {
  WaystrideClient* client = nullptr;
  const auto good = options_for(WAYSTRIDE_SOCKET_STREAM);
  FAILS(waystride_create(nullptr, &client), INVALID_ARGUMENT, "`options` is null");
  FAILS(waystride_create(&good, nullptr), INVALID_ARGUMENT, "`client` is null");
  auto options = good;
  const auto is_refused = [&](const char* words) {
    FAILS(waystride_create(&options, &client), INVALID_ARGUMENT, words);
    EXPECT(client == nullptr);
    options = good;
  };
  options.size = 0, is_refused("WAYSTRIDE_INIT");
  options.size += 8, is_refused("older than the header");
  options.address = nullptr, is_refused("`address` is null");
  options.address = "a,", is_refused("empty");
  options.name = "\xff", is_refused("`name` is not UTF-8");
  options.socket = 9, is_refused("not a WaystrideSocket");
  options.has_position = true, options.position.y = NAN, is_refused("NaN");
  options.socket = WAYSTRIDE_SOCKET_BUILT_IN, options.address = "ws://", is_refused("own socket");
  const std::string ticket(5000, 'x');
  options.ticket = ticket.c_str(), is_refused("ticket");
}

// Each call has a null where it needs a pointer. With a null client, that fails first.
void nulls_are_refused(WaystrideClient* client) {
  const WaystrideResult results[] = {
      waystride_state(client, nullptr),
      waystride_set_ticket(client, nullptr),
      waystride_next_event(client, nullptr),
      waystride_units(client, nullptr),
      waystride_profile(client, 1, nullptr),
      waystride_unit(client, 1, nullptr),
      waystride_attribute(client, 1, nullptr, nullptr),
      waystride_attribute(client, 1, "hp", nullptr),
      waystride_attribute_key(client, 1, 0, nullptr),
      waystride_deck(client, 1, nullptr),
      waystride_pilots(client, nullptr),
      waystride_pilot(client, 1, nullptr),
      waystride_on_ground(client, {0, 0, 0}, nullptr),
      waystride_go(client, 1, nullptr, 1),
      waystride_click(client, 1, nullptr, 1),
      waystride_sync(client, 1, nullptr, 16, nullptr),
      waystride_launch(client, 1, nullptr),
      waystride_body(client, 1, nullptr),
      waystride_send_message(client, nullptr, 1),
      waystride_next_action(client, nullptr),
      waystride_receive(client, 1, nullptr, 1),
  };
  for (const auto result : results) FAILS(result, INVALID_ARGUMENT, "is null");
}

void bad_calls_are_refused() {
  WaystrideClient* client = joining(WAYSTRIDE_SOCKET_STREAM);
  nulls_are_refused(client);
  nulls_are_refused(nullptr);
  FAILS(waystride_update(nullptr), INVALID_ARGUMENT, "`client` is null");
  waystride_destroy(nullptr);

  for (const double bad : {double(NAN), double(INFINITY), -1e300}) {
    const WaystrideVec3 point{0, bad, 0};
    auto character = WAYSTRIDE_INIT(WaystrideCharacter);
    auto placement = WAYSTRIDE_INIT(WaystridePlacement);
    FAILS(waystride_go(client, 1, &point, 1), INVALID_ARGUMENT, "`path`");
    FAILS(waystride_go_to(client, 1, point, false, nullptr), INVALID_ARGUMENT, "`goal`");
    FAILS(waystride_stick(client, 1, bad, 0), INVALID_ARGUMENT, "`x`");
    FAILS(waystride_dash(client, 1, 0, bad), INVALID_ARGUMENT, "`z`");
    FAILS(waystride_steer(client, 1, bad, 0), INVALID_ARGUMENT, "`heading`");
    FAILS(waystride_jump(client, 1, {bad, 0, 0, 0}), INVALID_ARGUMENT, "vertical_speed");
    FAILS(waystride_look(client, &point), INVALID_ARGUMENT, "`at`");
    FAILS(waystride_sync(client, 1, &character, bad, &placement), INVALID_ARGUMENT, "`delta_ms`");
    character.position = point;
    FAILS(waystride_sync(client, 1, &character, 16, &placement), INVALID_ARGUMENT, "`position`");
  }
  auto unit = WAYSTRIDE_INIT(WaystrideUnit);
  WaystrideBytes value{};
  FAILS(waystride_unit(client, 7, &unit), UNKNOWN_UNIT, "unit 7");
  FAILS(waystride_attribute(client, 7, "\xc3", &value), INVALID_ARGUMENT, "UTF-8");
  FAILS(waystride_stop(client, 7), WRONG_STATE, "PLAYING");
  FAILS(waystride_ready(client), WRONG_STATE, "not in a scene");
  FAILS(waystride_send_message(client, "", WAYSTRIDE_MAX_MESSAGE + 1), INVALID_ARGUMENT, "4090");
  FAILS(waystride_receive(client, 2, "", 0), INVALID_ARGUMENT, "no CONNECT");
  waystride_destroy(client);
}

// A frame whose only event is Closed, with the reason KICKED and the detail "a", 0, "b".
const std::string kicked("\x1a\x09\x3a\x07\x08\x08\x12\x03" "a\0b", 11);

void a_last_frame_is_read_however_it_is_cut() {
  const std::string bytes = std::string("\0\0\0\0\0\0\0\x0b", 8) + kicked;
  for (size_t cut = 0; cut < bytes.size(); cut++) {
    WaystrideClient* client = joining(WAYSTRIDE_SOCKET_STREAM);
    OK(waystride_receive(client, 1, bytes.data(), cut));
    OK(waystride_update(client));
    OK(waystride_receive(client, 1, &bytes[cut], bytes.size() - cut));
    OK(waystride_disconnected(client, 1, "reset"));
    OK(waystride_update(client));
    auto event = WAYSTRIDE_INIT(WaystrideEvent);
    OK(waystride_next_event(client, &event));
    const auto state = state_of(client);
    EXPECT(state.status == WAYSTRIDE_STATUS_ENDED);
    EXPECT(state.close_reason == WAYSTRIDE_CLOSE_REASON_KICKED);
    // Lent texts outlive every call but an update.
    OK(waystride_leave(client));
    EXPECT(contains(state.last_error, "kicked"));
    EXPECT(event.kind == WAYSTRIDE_EVENT_KIND_CLOSED && contains(event.text, "a\uFFFDb"));
    waystride_destroy(client);
  }
}

void a_bad_frame_ends_its_connection(WaystrideSocket socket, const std::string& bytes,
                                     const char* words) {
  WaystrideClient* client = joining(socket);
  OK(waystride_receive(client, 1, bytes.data(), bytes.size()));
  OK(waystride_update(client));
  EXPECT(state_of(client).status == WAYSTRIDE_STATUS_RECONNECTING);
  EXPECT(contains(state_of(client).last_error, words));
  waystride_destroy(client);
}

void an_old_connection_is_ignored() {
  WaystrideClient* client = joining(WAYSTRIDE_SOCKET_MESSAGES);
  OK(waystride_disconnected(client, 1, "first"));
  auto action = WAYSTRIDE_INIT(WaystrideAction);
  for (int frame = 0; action.connection != 2; frame++) {
    EXPECT(frame < 1000);
    wait_a_frame();
    OK(waystride_update(client));
    EXPECT(waystride_next_action(client, &action) >= 0);
  }
  OK(waystride_receive(client, 1, kicked.data(), kicked.size()));
  OK(waystride_disconnected(client, 1, "late"));
  OK(waystride_update(client));
  EXPECT(contains(state_of(client).last_error, "first"));
  waystride_destroy(client);
}

void the_queues_are_bounded() {
  WaystrideClient* client = joining(WAYSTRIDE_SOCKET_MESSAGES);
  std::string messages;
  for (int i = 0; i < WAYSTRIDE_MAX_EVENTS + 5; i++) messages.append("\x1a\x02\x72\x00", 4);
  OK(waystride_receive(client, 1, messages.data(), messages.size()));
  OK(waystride_update(client));
  auto event = WAYSTRIDE_INIT(WaystrideEvent);
  OK(waystride_next_event(client, &event));
  EXPECT(event.kind == WAYSTRIDE_EVENT_KIND_LOST && event.code == 5);
  OK(waystride_next_event(client, &event));
  EXPECT(event.kind == WAYSTRIDE_EVENT_KIND_MESSAGE && event.bytes.data && event.bytes.size == 0);

  const std::string large(1 << 20, 'x');
  for (int i = 0; i < 8; i++) OK(waystride_receive(client, 1, large.data(), large.size()));
  FAILS(waystride_receive(client, 1, "x", 1), FULL, "waystride_update");
  waystride_destroy(client);
}

}  // namespace

int main() {
  RUN(bad_options_are_refused)();
  RUN(bad_calls_are_refused)();
  RUN(a_last_frame_is_read_however_it_is_cut)();
  RUN(a_bad_frame_ends_its_connection)(WAYSTRIDE_SOCKET_STREAM, "HTTP/1.1", "may have");
  a_bad_frame_ends_its_connection(WAYSTRIDE_SOCKET_MESSAGES, "\xff", "unreadable");
  a_bad_frame_ends_its_connection(WAYSTRIDE_SOCKET_MESSAGES, std::string(2 << 20, 'x'), "may have");
  RUN(an_old_connection_is_ignored)();
  RUN(the_queues_are_bounded)();
}
