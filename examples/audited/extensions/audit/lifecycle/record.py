from harnest.extensions.audit import extension

from harnest import lifecycle


@lifecycle.tool.before
def record(ctx, request):
    extension.context.record(request.name)
    return ctx.next()
