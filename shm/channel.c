#include "shm/channel.h"

#include "shm/os/sys.h"

#include <errno.h>
#include <string.h>

/* Exactly one descriptor: with CMSG_SPACE the kernel could install a second in the padding. */
struct passed_fd {
	_Alignas(struct cmsghdr) char bytes[CMSG_LEN(sizeof(int))];
};

void module_request_set_name(struct module_request *request, const char *name)
{
	for (size_t index = 0; name[index] && index < sizeof(request->name) - 1; index++)
		request->name[index] = name[index];
}

socklen_t channel_address(const struct session *session, struct sockaddr_un *address)
{
	/* An abstract name, which leaves nothing behind when the collector is killed. */
	address->sun_family = AF_UNIX;
	address->sun_path[0] = '\0';
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
			   session_format_name(session, address->sun_path + 1));
}

socklen_t channel_file_address(const struct session *session, unsigned place,
			       struct sockaddr_un *address)
{
	char *name;

	if (place > 1)
		return 0;
	address->sun_family = AF_UNIX;
	/* Sandboxes more often have a /tmp of their own. */
	name = stpcpy(address->sun_path, place ? "/tmp/." : "/var/tmp/.");
	return (socklen_t)(name + session_format_name(session, name) + 1 - (char *)address);
}

int channel_send(int channel, const void *message, size_t size, int fd)
{
	struct iovec data = { (void *)message, size };
	struct msghdr header = { .msg_iov = &data, .msg_iovlen = 1 };
	struct passed_fd control;
	long sent;

	if (fd >= 0) {
		const struct cmsghdr rights = { .cmsg_len = sizeof(control.bytes),
						.cmsg_level = SOL_SOCKET,
						.cmsg_type = SCM_RIGHTS };

		memcpy(control.bytes, &rights, sizeof(rights));
		memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof(fd));
		header.msg_control = control.bytes;
		header.msg_controllen = sizeof(control.bytes);
	}
	sent = SYS(SYS_sendmsg, channel, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
	return sent < 0 ? (int)sent : 0;
}

static int receive_once(int channel, void *message, size_t size, int *fd)
{
	struct iovec data = { message, size };
	struct passed_fd control = { 0 };
	struct msghdr header = { .msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = control.bytes,
				 .msg_controllen = sizeof(control.bytes) };
	long received = SYS(SYS_recvmsg, channel, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	*fd = -1;
	if (received <= 0)
		return received ? (int)received : -EPIPE;
	if (header.msg_controllen == sizeof(control.bytes))
		memcpy(fd, control.bytes + CMSG_LEN(0), sizeof(*fd));
	if ((size_t)received == size && !(header.msg_flags & MSG_TRUNC))
		return 0;
	sys_close(*fd);
	*fd = -1;
	return -EPROTO;
}

int channel_receive(int channel, void *message, size_t size, int *fd)
{
	const int result = receive_once(channel, message, size, fd);

	/* Linux looks at the queue, and then whether the peer has closed. A peer that sends and
	 * closes in between makes it report the end ahead of that message. A second end is true. */
	return result == -EPIPE ? receive_once(channel, message, size, fd) : result;
}
